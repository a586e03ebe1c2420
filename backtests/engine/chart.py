"""A result as columns for the browser's charts. Long runs are drawn with several bars a candle."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from backtests.engine.feed import Feed, Track
from backtests.engine.metrics import drawdown
from market.core.series import Series
from market.core.times import MICROSECONDS_PER_DAY, MICROSECONDS_PER_SECOND

MAX_CANDLES = 20_000
MAX_MARKED_TRADES = 2_000


class MarkedTrade(NamedTuple):
    symbol: str
    side: str
    entry_time: int
    exit_time: int


def chart_data(
    all_series: Sequence[Series],
    equity: NDArray[np.float64],
    capital: float,
    trades: Iterable[MarkedTrade],
    only: str = "",
) -> dict[str, Any]:
    feed, steps = Feed(all_series), len(equity)
    per_candle = -(-steps // MAX_CANDLES)
    firsts = np.arange(0, steps, per_candle)
    lasts = np.minimum(firsts + per_candle, steps) - 1
    times = feed.times[firsts]
    held = np.mean([track.mark[lasts] / track.mark[0] for track in feed.tracks.values()], axis=0)
    markers: dict[str, set[tuple[int, str]]] = {symbol: set() for symbol in feed.symbols}
    for trade in trades:
        for time, kind in ((trade.entry_time, trade.side), (trade.exit_time, f"{trade.side}_exit")):
            markers[trade.symbol].add((int(np.searchsorted(times, time, side="right")) - 1, kind))
    return {
        "time": (times / MICROSECONDS_PER_SECOND).tolist(),
        "intraday": bool((times % MICROSECONDS_PER_DAY).any()),
        "bars_per_candle": per_candle,
        "prices": [
            {**_candles(track, firsts, lasts), "markers": sorted(markers[symbol])}
            for symbol, track in feed.tracks.items()
            if only in ("", symbol)
        ],
        "equity": _column(equity[lasts]),
        "buy_and_hold": _column(held * capital),
        "drawdown": _column(-100 * np.maximum.reduceat(drawdown(equity), firsts)),
    }


def _candles(track: Track, firsts: NDArray[np.int64], lasts: NDArray[np.int64]) -> dict[str, Any]:
    steps = int(lasts[-1]) + 1
    traded = np.flatnonzero(~np.isnan(track.open))
    first_traded = traded[np.minimum(np.searchsorted(traded, firsts), len(traded) - 1)]
    return {
        "open": _column(track.open[first_traded]),
        "high": _column(np.fmax.reduceat(track.high[:steps], firsts)),
        "low": _column(np.fmin.reduceat(track.low[:steps], firsts)),
        "close": _column(track.mark[lasts]),
    }


def _column(values: NDArray[np.float64]) -> list[float | None]:
    finite = np.isfinite(values).tolist()
    return [
        float(f"{v:.9g}") if ok else None for v, ok in zip(values.tolist(), finite, strict=True)
    ]
