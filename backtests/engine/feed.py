"""Several symbols' bars on one timeline. A step is one timestamp."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from agents.sandbox.session import AgentBar
from brokers.core.fills import Bar
from market.core.series import PRICE_COLUMNS, Series
from market.core.times import MICROSECONDS_PER_SECOND, iso_time

_TWO_DIGITS = np.array([b"%02d" % number for number in range(60)])
_ISO_TIME = np.dtype(
    {
        "names": ["date", "t", "hour", "colon", "minute", "colon2", "second", "zone"],
        "formats": ["S10", "S1", "S2", "S1", "S2", "S1", "S2", "S7"],
    }
)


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
        self.open, self.high, self.low, self.close, self.volume = columns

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
        self.times = all_series[0].time
        if len(all_series) > 1:
            self.times = np.unique(np.concatenate([series.time for series in all_series]))
        self.tracks = {series.symbol: Track(series, self.times) for series in all_series}
        self.last_times = {series.symbol: int(series.time[-1]) for series in all_series}

    def __len__(self) -> int:
        return len(self.times)

    def bar_count(self, steps: int) -> int:
        return sum(
            steps - int(np.isnan(track.close[:steps]).sum()) for track in self.tracks.values()
        )

    def bars(self, step: int) -> list[Bar]:
        return [
            Bar(symbol, track.open.item(step), track.high.item(step), track.low.item(step), close)
            for symbol, track in self.tracks.items()
            if (close := track.close.item(step)) == close
        ]

    def agent_bars(self, step: int) -> list[AgentBar]:
        timestamp = iso_time(self.times.item(step))
        return [
            AgentBar(timestamp, *bar[1:], self.tracks[bar.symbol].volume.item(step), bar.symbol)
            for bar in self.bars(step)
        ]


class Block:
    """The bars of a run of steps, by time and then by symbol, packed for the sandbox."""

    def __init__(self, feed: Feed, start: int, stop: int) -> None:
        self.stop = stop
        tracks = feed.tracks.values()
        prices = np.array([[column[start:stop] for column in track.columns] for track in tracks])
        offsets, self.owners = np.nonzero(~np.isnan(prices[:, 0]).T)
        self.steps = offsets + start
        times = feed.times[self.steps]
        table = prices[0] if len(tracks) == 1 else prices[self.owners, :, offsets].T
        parts = (times, self.owners.astype(np.int64), table)
        self.packed = b"".join([*(part.tobytes() for part in parts), _iso_times(times)])

    def __len__(self) -> int:
        return len(self.steps)


def _iso_times(times: NDArray[np.int64]) -> bytes:
    """Separated by spaces. Formatting each one would be slow, so dates and clocks are looked up."""
    whole, fractions = np.divmod(times, MICROSECONDS_PER_SECOND)
    if fractions.any():
        return " ".join(map(iso_time, times.tolist())).encode()
    days, seconds = np.divmod(whole, 86_400)
    is_new_day = np.diff(days, prepend=days[0] - 1) > 0
    text = np.empty(len(times), _ISO_TIME)
    text["date"] = days[is_new_day].astype("datetime64[D]").astype("S10")[is_new_day.cumsum() - 1]
    text["hour"], text["minute"] = _TWO_DIGITS[seconds // 3600], _TWO_DIGITS[seconds // 60 % 60]
    text["second"] = _TWO_DIGITS[seconds % 60]
    text["t"], text["colon"], text["colon2"], text["zone"] = b"T", b":", b":", b"+00:00 "
    return text.tobytes()
