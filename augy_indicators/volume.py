from collections.abc import Sequence
from itertools import pairwise

from augy_indicators.windows import checked_period, common_length, differ, floats, typical_prices


def mfi(
    highs: Sequence[float],
    lows: Sequence[float],
    closes: Sequence[float],
    volumes: Sequence[float],
    period: int = 14,
) -> float | None:
    """The money traded on rising bars, in percent of that on rising and falling ones."""
    period = checked_period(period)
    if common_length(highs=highs, lows=lows, closes=closes, volumes=volumes) <= period:
        return None
    typical = typical_prices(*(floats(history, period + 1) for history in (highs, lows, closes)))
    rising = total = 0.0
    for (previous, price), volume in zip(pairwise(typical), floats(volumes, period), strict=True):
        if differ(price, previous):
            total += price * volume
            if price > previous:
                rising += price * volume
    return 100 * (rising / total) if total else 0.0


def obv(closes: Sequence[float], volumes: Sequence[float]) -> float | None:
    """On-balance volume. It reads every bar; `RunningOBV` takes one at a time."""
    common_length(closes=closes, volumes=volumes)
    running = RunningOBV()
    for close, volume in zip(closes, volumes, strict=True):
        running.update(close, volume)
    return running.value


def vwap(
    highs: Sequence[float], lows: Sequence[float], closes: Sequence[float], volumes: Sequence[float]
) -> float | None:
    """The volume-weighted typical price. It reads every bar; `RunningVWAP` takes one at a time."""
    common_length(highs=highs, lows=lows, closes=closes, volumes=volumes)
    running = RunningVWAP()
    for bar in zip(highs, lows, closes, volumes, strict=True):
        running.update(*bar)
    return running.value


class RunningOBV:
    """`obv`, fed each closed bar once."""

    def __init__(self) -> None:
        self.value: float | None = None
        self._close = 0.0

    def update(self, close: float, volume: float) -> float:
        close, volume = float(close), float(volume)
        if self.value is None:
            self.value = volume
        elif close > self._close:
            self.value += volume
        elif close < self._close:
            self.value -= volume
        self._close = close
        return self.value


class RunningVWAP:
    """`vwap`, fed each closed bar once. Make a new one to start a new session."""

    def __init__(self) -> None:
        self.value: float | None = None
        self._money = self._volume = 0.0

    def update(self, high: float, low: float, close: float, volume: float) -> float | None:
        self._money += (float(high) + float(low) + float(close)) / 3 * float(volume)
        self._volume += float(volume)
        self.value = self._money / self._volume if self._volume else None
        return self.value
