"""A result by month, and its trades by how much they made."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from backtests.engine.metrics import Floats
from market.core.times import iso_time

_BINS = 20
_NARROWEST_BIN = 1e-6


def breakdown(
    times: NDArray[np.int64], equity: Floats, capital: float, trades: Iterable[Any]
) -> dict[str, Any]:
    """`trades` are the engine's or stored ones."""
    costs = ((float(trade.pnl), float(trade.quantity * trade.entry_price)) for trade in trades)
    return {
        "first_time": iso_time(times.item(0)),
        "last_time": iso_time(times.item(-1)),
        "monthly_returns": monthly_returns(times, equity, capital),
        "trade_distribution": distribution(np.array([pnl / cost for pnl, cost in costs if cost])),
    }


def monthly_returns(
    times: NDArray[np.int64], equity: Floats, capital: float
) -> list[dict[str, Any]]:
    """From one month's last equity to the next's, by UTC. A month without a bar is left out."""
    first, last = times[[0, -1]].astype("datetime64[us]").astype("datetime64[M]")
    following = np.arange(first, last + 1) + 1
    stops = np.searchsorted(times, following.astype("datetime64[us]").astype(np.int64))
    stops, with_bars = np.unique(stops, return_index=True)
    closing = equity[stops - 1]
    with np.errstate(all="ignore"):
        returns = closing / np.append(capital, closing[:-1]) - 1
    return [
        {"month": str(month), "return": value if math.isfinite(value) else None}
        for month, value in zip(following[with_bars] - 1, returns.tolist(), strict=True)
    ]


def distribution(returns: Floats) -> list[dict[str, Any]]:
    """Bins of a round width. Each includes its upper edge, so that none mixes wins and losses."""
    returns = returns[np.isfinite(returns)]
    if not len(returns):
        return []
    least = max((max(returns.max(), 0) - min(returns.min(), 0)) / _BINS, _NARROWEST_BIN)
    power = 10.0 ** math.floor(math.log10(least))
    width = next(power * digit for digit in (1, 2, 5, 10) if power * digit >= least)
    # Rounded, or a return that is exactly on an edge could fall on either side of it.
    bins = np.maximum(np.ceil(np.round(returns / width, 9)), np.where(returns > 0, 1, -np.inf))
    lowest = int(bins.min())
    return [
        {"above": _edge(number - 1, width), "up_to": _edge(number, width), "trades": count}
        for number, count in enumerate(np.bincount(bins.astype(int) - lowest).tolist(), lowest)
    ]


def _edge(number: int, width: float) -> float:
    return float(f"{number * width:.6g}")
