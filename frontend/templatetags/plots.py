"""A small line chart as SVG, which needs no script and so survives a live page's refetches."""

from collections.abc import Sequence
from typing import Any

from django import template

register = template.Library()

WIDTH, HEIGHT = 1_000, 100


@register.inclusion_tag("frontend/parts/plot.html")
def plot(chart: dict[str, Any]) -> dict[str, Any]:
    """It has a `title`, the labels of its `ends`, and `panes` of lines: a name and its values."""
    return chart | {"panes": list(filter(None, map(_pane, chart["panes"])))}


def _pane(lines: Sequence[tuple[str, Sequence[float | None]]]) -> dict[str, Any] | None:
    known = [value for _, values in lines for value in values if value is not None]
    if not known:
        return None
    low, high = min(known), max(known)

    def points(values: Sequence[float | None]) -> str:
        step = WIDTH / max(len(values) - 1, 1)
        return " ".join(
            f"{n * step:.1f},{HEIGHT * ((high - value) / (high - low) if high > low else 0.5):.2f}"
            for n, value in enumerate(values)
            if value is not None
        )

    drawn = [(name, points(values)) for name, values in lines]
    return {"low": _label(low), "high": _label(high), "lines": drawn}


def _label(value: float) -> str:
    """An equity of a million should not turn into 1e+06."""
    return f"{value:,.0f}" if 100_000 <= abs(value) < 1e12 else f"{value:,.6g}"
