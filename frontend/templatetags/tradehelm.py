"""Tags and filters that every template has. The stand-alone report uses them, so: no models."""

import json
import math
from collections.abc import Container, Mapping
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from django import template
from django.middleware.csrf import get_token
from django.templatetags.static import static
from django.utils.html import format_html
from django.utils.safestring import SafeString

from backtests.engine import glossary
from backtests.engine.validation import verdict

register = template.Library()

Number = float | Decimal | None


@register.filter
def amount(value: Number) -> str:
    return glossary.UNDEFINED if value is None else glossary.amount(float(value))


@register.filter
def percent(value: Number) -> str:
    return glossary.UNDEFINED if value is None else glossary.percent(float(value))


register.filter("chance", verdict.chance)


@register.filter
def count(value: int) -> str:
    return f"{value:,}"


@register.filter
def precise(value: float | Decimal) -> str:
    """A price or quantity: four decimals, so that columns align, and more for tiny ones."""
    size = abs(float(value))
    if 0 < size < 1e-10:
        return f"{float(value):.3e}"
    return f"{value:,.{3 - math.floor(math.log10(size)) if 0 < size < 0.1 else 4}f}"


@register.filter
def tone(value: Number) -> str:
    return "" if not value else "gain" if value > 0 else "loss"


@register.filter
def moment(value: datetime, with_time: bool = True) -> str:
    return value.astimezone(UTC).isoformat(" ", "minutes")[: 16 if with_time else 10]


@register.filter
def words(name: str) -> str:
    return name.replace("_", " ").capitalize()


@register.filter
def setting_label(name: str) -> str:
    """A key such as `stop_loss_pct`, with its unit spelled out."""
    stem, _, suffix = name.rpartition("_")
    units = {"pct": " (%)", "sec": " (seconds)", "quote": ""}
    return words(stem) + units[suffix] if suffix in units else words(name)


@register.filter
def is_in(value: object, collection: Container[object]) -> bool:
    return value in collection


@register.filter
def at(mapping: Mapping[Any, Any], key: object) -> Any:
    return mapping.get(key)


@register.filter
def as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


@register.simple_tag
def icon(name: str) -> SafeString:
    sprite = static("frontend/icons.svg")
    return format_html(
        '<svg class="icon" aria-hidden="true"><use href="{}#{}"/></svg>', sprite, name
    )


@register.simple_tag
def badge(status: str, label: str = "") -> SafeString:
    text = label or words(status)
    return format_html('<span class="badge {}">{}</span>', status, text)


@register.simple_tag(takes_context=True)
def form_guard(context: template.Context) -> SafeString:
    """The CSRF token, the workspace that the form was shown for, and the page to come back to."""
    return format_html(
        '<input type="hidden" name="csrfmiddlewaretoken" value="{}">'
        '<input type="hidden" name="shown_for" value="{}">'
        '<input type="hidden" name="came_from" value="{}">',
        get_token(context["request"]),
        context["actor"].workspace_id,
        context["request"].get_full_path(),
    )


@register.simple_tag(takes_context=True)
def live(context: template.Context, element_id: str, topics: str) -> SafeString:
    """Attributes that make an element fetch itself again when one of the topics is announced."""
    return format_html(
        'id="{0}" data-live="{1}" hx-get="{2}" hx-select="#{0}" hx-swap="outerHTML" '
        'hx-trigger="stale consume" hx-disinherit="*"',
        element_id,
        topics,
        context["request"].get_full_path(),
    )
