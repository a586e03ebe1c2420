"""A whole run in coarse candles. It is stored, so that a wide view needs no bars read."""

import io
from dataclasses import dataclass

import numpy as np

from backtests.engine.chart import Candles, candle_size, candles_of, first_closes
from backtests.engine.feed import Feed
from backtests.engine.metrics import Floats

_MOST_CANDLES = 16_384
_SMALLEST_CANDLE = 64


@dataclass(frozen=True)
class Outline:
    candles: Candles
    last_time: int
    # The time and the close of each symbol's first bar.
    first_times: list[int]
    first_closes: list[float]

    @classmethod
    def of(cls, feed: Feed, equity: Floats, capital: float) -> "Outline":
        size = max(candle_size(len(equity), _MOST_CANDLES), _SMALLEST_CANDLE)
        return cls(
            candles_of(feed, equity, capital, first_closes(feed)).merged(size),
            feed.times.item(len(equity) - 1),
            [feed.times.item(np.isnan(track.close).argmin()) for track in feed.tracks.values()],
            first_closes(feed),
        )

    def steps_around(self, first_time: int, last_time: int) -> tuple[int, int]:
        """The first step and the stop of the candles that hold these times."""
        after_first, stop = self.candles.time.searchsorted([first_time, last_time], side="right")
        return int(after_first - 1) * self.candles.size, int(stop) * self.candles.size

    def time_before(self, stop: int) -> int:
        """No step before `stop`, which ends a candle, is later; every other is."""
        if stop >= self.candles.stop:
            return self.last_time
        return int(self.candles.time[stop // self.candles.size]) - 1

    def pack(self) -> bytes:
        candles, file = self.candles, io.BytesIO()
        np.savez(
            file,
            figures=[candles.stop, candles.size, self.last_time, *self.first_times],
            first_closes=self.first_closes,
            time=candles.time,
            names=list(candles.columns),
            columns=list(candles.columns.values()),
        )
        return file.getvalue()

    @classmethod
    def unpack(cls, packed: bytes | memoryview) -> "Outline":
        with np.load(io.BytesIO(packed)) as arrays:
            stop, size, last_time, *first_times = arrays["figures"].tolist()
            columns = dict(zip(arrays["names"].tolist(), arrays["columns"], strict=True))
            candles = Candles(0, stop, size, arrays["time"], columns)
            return cls(candles, last_time, first_times, arrays["first_closes"].tolist())
