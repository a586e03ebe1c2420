"""Several symbols' bars on one timeline. A step is one timestamp."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agents.sandbox.session import AgentBar
from brokers.core.fills import Bar
from market.core.series import PRICE_COLUMNS, Series
from market.core.timeline import Timeline
from market.core.times import MICROSECONDS_PER_SECOND, iso_time

BLOCK_BARS = 4_096
_MINUTES = np.array([b"T%02d:%02d:" % divmod(minute, 60) for minute in range(24 * 60)])
_SECONDS = np.array([b"%02d+00:00 " % second for second in range(60)])
_ISO_TIME = np.dtype([("date", "S10"), ("minute", _MINUTES.dtype), ("second", _SECONDS.dtype)])


class Track:
    """One symbol at every step. Without a bar, prices are NaN and `mark` is the last close."""

    def __init__(self, series: Series, times: NDArray[np.int64]) -> None:
        self.symbol = series.symbol
        columns = [getattr(series, name) for name in PRICE_COLUMNS]
        self.mark = series.close
        if len(series) != len(times):
            steps = np.searchsorted(times, series.time)
            spread = np.full((len(columns), len(times)), np.nan)
            spread[:, steps] = columns
            columns = list(spread)
            # Before its first bar, a symbol is worth what it will first close at.
            latest = np.searchsorted(series.time, times, side="right") - 1
            self.mark = series.close[np.maximum(latest, 0)]
        self.columns: list[NDArray[np.float64]] = columns
        self.open, self.high, self.low, self.close, self.volume = self.columns

    # These count the open, because a file may hold a bar whose high and low do not contain it.
    @cached_property
    def lowest(self) -> NDArray[np.float64]:
        return np.minimum(self.low, self.open) if (self.open < self.low).any() else self.low

    @cached_property
    def highest(self) -> NDArray[np.float64]:
        return np.maximum(self.high, self.open) if (self.open > self.high).any() else self.high


class Feed:
    def __init__(self, all_series: Sequence[Series]) -> None:
        self.symbols = [series.symbol for series in all_series]
        if len(set(self.symbols)) != len(self.symbols):
            raise ValueError(f"each symbol may appear once, but these are {self.symbols}")
        self.timeline = Timeline(all_series)
        self.times = self.timeline.times
        self.tracks = {series.symbol: Track(series, self.times) for series in all_series}
        self.last_times = {series.symbol: int(series.time[-1]) for series in all_series}
        self._formatted: tuple[int, list[str]] = 0, []
        # A memoryview reads single values faster than its array does.
        self._prices: list[tuple[Any, ...]] = [
            (symbol, *(column.data for column in track.columns))
            for symbol, track in self.tracks.items()
        ]

    def __len__(self) -> int:
        return len(self.times)

    def bar_count(self, steps: int) -> int:
        return sum(
            steps - int(np.isnan(track.close[:steps]).sum()) for track in self.tracks.values()
        )

    def bars(self, step: int) -> list[Bar]:
        bars = []
        for symbol, opens, highs, lows, closes, volumes in self._prices:
            if (close := closes[step]) == close:
                bars.append(Bar(symbol, opens[step], highs[step], lows[step], close, volumes[step]))
        return bars

    def agent_bars(self, step: int) -> list[AgentBar]:
        timestamp = self._timestamp(step)
        return [
            AgentBar(timestamp, opens[step], highs[step], lows[step], close, volumes[step], symbol)
            for symbol, opens, highs, lows, closes, volumes in self._prices
            if (close := closes[step]) == close
        ]

    def _timestamp(self, step: int) -> str:
        """Steps are asked for in order, and formatting many at once is much faster."""
        first, texts = self._formatted
        if not first <= step < first + len(texts):
            texts = _iso_times(self.times[step : step + BLOCK_BARS]).tobytes().decode().split()
            first, self._formatted = step, (step, texts)
        return texts[step - first]


class Block:
    """The bars of a run of steps, by time and then by symbol, packed for the sandbox."""

    def __init__(self, feed: Feed, start: int, stop: int) -> None:
        self.stop = stop
        prices = [[column[start:stop] for column in each.columns] for each in feed.tracks.values()]
        if len(prices) == 1:
            self.steps, self.owners = np.arange(start, stop), np.zeros(stop - start, np.int64)
            times, columns = feed.times[start:stop], prices[0]
        else:
            table = np.array(prices)
            offsets, self.owners = np.nonzero(~np.isnan(table[:, 0]).T)
            self.steps = offsets + start
            times, columns = feed.times[self.steps], list(table[self.owners, :, offsets].T)
        parts = (times, self.owners.astype(np.int64, copy=False), *columns, _iso_times(times))
        self.packed = b"".join(np.ascontiguousarray(part).data for part in parts)

    def __len__(self) -> int:
        return len(self.steps)


def blocks_of(feed: Feed, steps: int) -> Iterator[Block]:
    size = max(1, BLOCK_BARS // len(feed.symbols))
    return (Block(feed, start, min(steps, start + size)) for start in range(0, steps, size))


def _iso_times(times: NDArray[np.int64]) -> NDArray[Any]:
    """Separated by spaces. Formatting each one would be slow, so dates and clocks are looked up."""
    seconds = times // MICROSECONDS_PER_SECOND
    if (seconds * MICROSECONDS_PER_SECOND != times).any():
        return np.array([" ".join(map(iso_time, times.tolist())).encode()])
    # numpy divides by a constant much faster than it takes a remainder.
    minutes, days = seconds // 60, seconds // 86_400
    firsts = np.flatnonzero(np.diff(days, prepend=days[0] - 1))
    dates = days[firsts].astype("datetime64[D]").astype("S10")
    text = np.empty(len(times), _ISO_TIME)
    text["date"] = dates.repeat(np.diff(firsts, append=len(days)))
    text["minute"] = _MINUTES.take(minutes - days * len(_MINUTES))
    text["second"] = _SECONDS.take(seconds - minutes * 60)
    return text
