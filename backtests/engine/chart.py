"""A result as columns for the browser's charts. Long runs are drawn with several bars a candle.

A merged candle keeps the highest and the lowest value of everything that is drawn.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from backtests.engine.feed import Feed
from backtests.engine.metrics import Floats, drawdown
from market.core.times import MICROSECONDS_PER_DAY, MICROSECONDS_PER_SECOND

MAX_MARKED_TRADES = 2_000

_CURVES = ("equity", "buy_and_hold")
_PARTS = ("open", "high", "low", "close")


class MarkedTrade(NamedTuple):
    symbol: str
    side: str
    entry_time: int
    exit_time: int


@dataclass(frozen=True)
class Candles:
    """The steps from `first` until `stop`, `size` to a candle.

    A column is named `OWNER.PART`. Its owner is a curve, or the number of a symbol.
    """

    first: int
    stop: int
    size: int
    time: NDArray[np.int64]
    columns: dict[str, Floats]

    def cut(self, first: int, stop: int) -> "Candles":
        """The whole candles that hold these steps."""
        start, end = max(first - self.first, 0) // self.size, -((self.first - stop) // self.size)
        return Candles(
            self.first + start * self.size,
            min(self.first + end * self.size, self.stop),
            self.size,
            self.time[start:end],
            {name: values[start:end] for name, values in self.columns.items()},
        )

    def merged(self, size: int) -> "Candles":
        """`size` is a multiple of the present one."""
        if size == self.size:
            return self
        firsts = np.arange(0, len(self.time), size // self.size)
        columns = {name: _merged(name, values, firsts) for name, values in self.columns.items()}
        return Candles(self.first, self.stop, size, self.time[firsts], columns)


def candle_size(steps: int, most_candles: int) -> int:
    """A power of two, so that any size's candles can be merged from a smaller size's."""
    return 1 << ((steps - 1) // most_candles).bit_length()


def first_closes(feed: Feed) -> list[float]:
    return [track.mark.item(0) for track in feed.tracks.values()]


def candles_of(
    feed: Feed,
    equity: Floats,
    capital: float,
    bought_at: Sequence[float],
    first: int = 0,
    first_in_feed: int = 0,
) -> Candles:
    """One for each step from `first` to the last of `equity`, which starts where the run does."""
    rows = slice(first_in_feed, first_in_feed + len(equity) - first)
    tracks = list(feed.tracks.values())
    held = np.zeros(len(equity) - first)
    for track, price in zip(tracks, bought_at, strict=True):
        held += track.mark[rows] * (capital / len(tracks) / price)
    columns = {"drawdown.low": -100 * drawdown(equity)[first:]}
    for name, values in zip(_CURVES, (equity[first:], held), strict=True):
        columns |= {f"{name}.{part}": values for part in _PARTS[1:]}
    for number, track in enumerate(tracks):
        prices = (track.open, track.high, track.low, track.mark)
        columns |= {f"{number}.{p}": each[rows] for p, each in zip(_PARTS, prices, strict=True)}
    return Candles(first, len(equity), 1, feed.times[rows], columns)


def chart_data(
    candles: Candles,
    symbols: Sequence[str],
    trades: Iterable[MarkedTrade],
    last_time: int,
    only: str = "",
) -> dict[str, Any]:
    """`last_time` is that of the last candle's last bar."""
    times, columns = candles.time, candles.columns
    markers: dict[str, set[tuple[int, str]]] = {symbol: set() for symbol in symbols}
    for trade in trades:
        for time, kind in ((trade.entry_time, trade.side), (trade.exit_time, f"{trade.side}_exit")):
            if times[0] <= time <= last_time:
                markers[trade.symbol].add((int(times.searchsorted(time, side="right")) - 1, kind))
    extremes = ("high", "low") if candles.size > 1 else ()
    return {
        "first": candles.first,
        "stop": candles.stop,
        "bars_per_candle": candles.size,
        "time": (times / MICROSECONDS_PER_SECOND).tolist(),
        "intraday": bool((times % MICROSECONDS_PER_DAY).any()),
        "prices": [
            {
                "symbol": symbol,
                **{part: _column(columns[f"{number}.{part}"]) for part in _PARTS},
                "markers": sorted(markers[symbol]),
            }
            for number, symbol in enumerate(symbols)
            if only in ("", symbol)
        ],
        **{name: _column(columns[f"{name}.close"]) for name in _CURVES},
        **{f"{n}_{part}": _column(columns[f"{n}.{part}"]) for n in _CURVES for part in extremes},
        "drawdown": _column(columns["drawdown.low"]),
    }


def _merged(name: str, values: Floats, firsts: NDArray[np.int64]) -> Floats:
    """Where a symbol has no bar, its open, high and low are NaN."""
    match name.partition(".")[2]:
        case "high":
            return np.fmax.reduceat(values, firsts)
        case "low":
            return np.fmin.reduceat(values, firsts)
        case "open":
            traded = np.append(np.flatnonzero(~np.isnan(values)), len(values) - 1)
            return np.take(values, traded[np.searchsorted(traded, firsts)])
    return np.take(values, np.append(firsts[1:], len(values)) - 1)


def _column(values: Floats) -> list[float | None]:
    """To nine digits, which halves the text."""
    with np.errstate(all="ignore"):
        scale = 10 ** np.clip(8 - np.floor(np.log10(np.abs(values))), 0, 22)
        rounded = np.where(scale < 1e22, np.round(values * scale) / scale, values) + 0.0
    column = rounded.astype(object)
    column[~np.isfinite(rounded)] = None
    return list(column)
