"""Tells a volume in units from one in money, which sources head alike."""

import numpy as np
from numpy.typing import NDArray

from market.importing.numbers import sample_values

_TELLING_ROWS = 3
_COLUMNS_SEARCHED = 30
_ROUNDING = 0.01


def count_behind_money(sample: list[list[str]], positions: dict[str, int]) -> int | None:
    """The unused column that, times a price within each bar, gives the supposed volume."""
    if len(sample) < _TELLING_ROWS:
        return None
    cells = [list(column) for column in zip(*sample, strict=True)][:_COLUMNS_SEARCHED]
    if max(positions.values()) >= len(cells):
        return None
    values = sample_values(cells)
    money, low, high = (values[positions[role]] for role in ("volume", "low", "high"))
    rows = (money > 0) & (low > 0) & (high > 0)

    def fits(counts: NDArray[np.float64]) -> bool:
        with np.errstate(all="ignore"):
            prices = money[rows] / counts[rows]
        above_low = prices >= low[rows] * (1 - _ROUNDING)
        return bool((above_low & (prices <= high[rows] * (1 + _ROUNDING))).all())

    # At a price near 1, money and units cannot be told apart.
    if rows.sum() < _TELLING_ROWS or 0.8 < np.median(low[rows]) < 1.25:
        return None
    unused = (at for at in range(len(cells)) if at not in positions.values())
    return next((at for at in unused if fits(values[at])), None)
