"""The trials' Sharpe ratios over two parameters."""

from collections import defaultdict
from statistics import median
from typing import Any

from accounts.errors import Invalid
from backtests.validation.models import Optimisation

MOST_CELLS_ACROSS = 24


def heat_map(optimisation: Optimisation, x: str = "", y: str = "") -> dict[str, Any]:
    """A cell has the median of its trials, since the best of them would show luck as a plateau.

    `columns` and `rows` list the values that each covers. With one parameter there is one row.
    """
    axes = dict(optimisation.plan.axes)
    names = [name for name, values in axes.items() if len(values) > 1]
    for field, name in (("x", x), ("y", y)):
        if name and name not in names:
            raise Invalid(field, f"Choose one of the searched parameters: {', '.join(names)}.")
    x = x or next((name for name in names if name != y), y)
    y = y if y not in ("", x) else next((name for name in names if name != x), "")
    widths = {name: -(-len(values) // MOST_CELLS_ACROSS) for name, values in axes.items()}

    def groups(name: str) -> list[list[Any]]:
        values, width = axes.get(name, []), widths.get(name, 1)
        return [values[n : n + width] for n in range(0, len(values), width)] or [[]]

    found = defaultdict(list)
    tried = optimisation.trials.filter(fold=None, is_done=True, error="")
    for place, metrics in tried.values_list("place", "metrics"):
        at = {name: index // widths[name] for name, index in zip(axes, place, strict=True)}
        if metrics["sharpe"] is not None:
            found[at.get(y, 0), at.get(x, 0)].append(metrics["sharpe"])
    columns, rows = groups(x), groups(y)
    cells = [
        [median(found[r, c]) if (r, c) in found else None for c in range(len(columns))]
        for r in range(len(rows))
    ]
    return {"parameters": names, "x": x, "y": y, "columns": columns, "rows": rows, "cells": cells}
