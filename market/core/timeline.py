"""Several symbols' bars in order of time. A step is one timestamp, at which some have a bar."""

from collections.abc import Sequence

import numpy as np

from market.core.series import Series


class Timeline:
    def __init__(self, all_series: Sequence[Series]) -> None:
        self.series = {series.symbol: series for series in all_series}
        self.times = all_series[0].time
        if len(all_series) > 1:
            self.times = np.unique(np.concatenate([series.time for series in all_series]))
        self.last_steps = {
            series.symbol: int(self.times.searchsorted(series.time[-1])) for series in all_series
        }

    def __len__(self) -> int:
        return len(self.times)

    def bars_before(self, symbol: str, step: int) -> int:
        series = self.series[symbol]
        if len(series) == len(self):
            return step
        return int(series.time.searchsorted(self.times[step - 1], "right")) if step else 0

    def row_at(self, symbol: str, step: int) -> int | None:
        row = self.bars_before(symbol, step)
        return row if self.bars_before(symbol, step + 1) > row else None

    def between(self, symbol: str, start: int, stop: int) -> Series:
        return self.series[symbol][self.bars_before(symbol, start) : self.bars_before(symbol, stop)]

    def closes(self, step: int) -> dict[str, float]:
        """The latest of each symbol that has had a bar."""
        return {
            symbol: series.close.item(count - 1)
            for symbol, series in self.series.items()
            if (count := self.bars_before(symbol, step + 1))
        }

    def overlapping(self) -> str | None:
        """A symbol whose bar closes after another's has begun, and so tells its future."""
        for symbol, series in self.series.items():
            if 1 < len(series) < len(self):
                following = self.times[self.times.searchsorted(series.time[:-1]) + 1]
                if (following - series.time[:-1]).min() < np.diff(series.time).min():
                    return symbol
        return None
