"""Several symbols' bars on one timeline. A step is one timestamp."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from brokers.core.fills import Bar
from market.core.series import PRICE_COLUMNS, Series
from market.core.times import MICROSECONDS_PER_SECOND, iso_time


class Track:
    """One symbol at every step. Where it has no bar, prices are NaN and `mark` is its last close."""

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
        self.open, self.high, self.low, self.close, _ = columns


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

    def bar_dicts(self, step: int) -> list[dict[str, Any]]:
        timestamp = iso_time(self.times.item(step))
        return [
            {
                "timestamp": timestamp,
                "open": bar.open,
                "high": bar.high,
                "low": bar.low,
                "close": bar.close,
                "volume": self.tracks[bar.symbol].columns[-1].item(step),
                "symbol": bar.symbol,
            }
            for bar in self.bars(step)
        ]


class Block:
    """The bars of a run of steps, by time and then by symbol, packed for the sandbox."""

    def __init__(self, feed: Feed, start: int, stop: int) -> None:
        tracks = feed.tracks.values()
        prices = np.array([[column[start:stop] for column in track.columns] for track in tracks])
        offsets, self.owners = np.nonzero(~np.isnan(prices[:, 0]).T)
        self.steps = offsets + start
        times = feed.times[self.steps]
        self.timestamps = _iso_times(times)
        self.columns = b"".join(
            part.tobytes()
            for part in (times, self.owners.astype(np.int64), prices[self.owners, :, offsets].T)
        )


def _iso_times(times: NDArray[np.int64]) -> list[str]:
    if (times % MICROSECONDS_PER_SECOND).any():
        return [iso_time(time) for time in times.tolist()]
    # Formatting is slow, and few days and times of day are distinct.
    days, seconds = np.divmod(times // MICROSECONDS_PER_SECOND, 86_400)
    distinct_days, day_of = np.unique(days, return_inverse=True)
    dates = np.datetime_as_string(distinct_days.astype("datetime64[D]")).tolist()
    return [
        dates[day] + (_CLOCKS.get(second) or _clock(second))
        for day, second in zip(day_of.tolist(), seconds.tolist(), strict=True)
    ]


_CLOCKS: dict[int, str] = {}


def _clock(second: int) -> str:
    _CLOCKS[second] = f"T{second // 3600:02}:{second // 60 % 60:02}:{second % 60:02}+00:00"
    return _CLOCKS[second]
