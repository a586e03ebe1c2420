"""A ledger entry at a glance. Its whole body is what the hash covers."""

import json
from decimal import Context, Decimal
from typing import Any, NamedTuple

from django import template

register = template.Library()
_TEN_DIGITS = Context(prec=10)


class Glance(NamedTuple):
    time: str
    summary: str


@register.filter
def glance(body: str) -> Glance:
    facts = json.loads(body)
    about = facts.get("case") or facts
    price = _number(facts.get("price"))
    deed = (about.get("action"), _number(about.get("quantity")), about.get("symbol"))
    parts = (
        " ".join(filter(None, (*deed, price and f"at {price}"))),
        *(facts.get(name) for name in ("verdict", "status", "reason", "cause", "reasoning")),
        facts.get("by") and f"by {facts['by']}",
    )
    summary = " · ".join(str(part) for part in parts if part)
    return Glance(str(facts.get("at", ""))[:19].replace("T", " "), summary)


def _number(value: Any) -> str:
    return f"{Decimal(str(value)).normalize(_TEN_DIGITS):,f}" if value else ""
