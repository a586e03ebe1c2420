from collections.abc import Sequence
from itertools import accumulate
from operator import mul

from augy_indicators.smoothing import Columns, Smoother, State, bars_to_forget, smoothed
from augy_indicators.windows import checked_period, floats


def sma(prices: Sequence[float], period: int = 20) -> float | None:
    """The mean of the last `period` prices."""
    # Agents call this on every bar, so the usual case avoids further calls.
    try:
        if 0 < period <= len(prices):
            return sum(prices[-period:]) / period
    except TypeError:
        pass  # A deque, which has no slices, or a period that is no whole number.
    period = checked_period(period)
    return sum(floats(prices, period)) / period if len(prices) >= period else None


class RunningSMA:
    """`sma`, at a cost that does not grow with the period. Call `update` once for each bar."""

    def __init__(self, period: int = 20) -> None:
        self.value: float | None = None
        self._period = checked_period(period)
        self._divisor = float(self._period)  # Dividing by an int converts it every time.
        self._block: list[float] = []
        self._total = 0.0
        # Sums of the previous block's ends. Nothing is subtracted, so no rounding builds up.
        self._earlier: list[float] = []

    def update(self, price: float) -> float | None:
        self._total = total = self._total + price
        self._block.append(price)
        if self._earlier:
            self.value = (self._earlier.pop() + total) / self._divisor
        elif len(self._block) == self._period:
            self.value = total / self._divisor
            self._earlier = list(accumulate(self._block[:0:-1]))
            self._block, self._total = [], 0.0
        return self.value


def wma(prices: Sequence[float], period: int = 20) -> float | None:
    """The mean of the last `period` prices, weighted from 1 for the oldest up to `period`."""
    period = checked_period(period)
    if len(prices) < period:
        return None
    weighted: float = sum(map(mul, floats(prices, period), range(1, period + 1)))
    return weighted / (period * (period + 1) // 2)


def ema(prices: Sequence[float], period: int = 20) -> float | None:
    """The exponential average, which starts as the mean of the first `period` prices."""
    averages = smoothed(_Emas, (checked_period(period), 1), prices)
    return None if averages is None else averages[0]


def dema(prices: Sequence[float], period: int = 20) -> float | None:
    """Twice the EMA, less the EMA of that EMA."""
    averages = smoothed(_Emas, (checked_period(period), 2), prices)
    return None if averages is None else 2 * averages[0] - averages[1]


def tema(prices: Sequence[float], period: int = 20) -> float | None:
    """Three times the gap between the EMA and its own EMA, plus the EMA of the latter."""
    averages = smoothed(_Emas, (checked_period(period), 3), prices)
    return None if averages is None else averages[2] + (3 * averages[0] - 3 * averages[1])


def ema_series(values: list[float], period: int) -> list[float]:
    """From the `period`th value on."""
    first = sum(values[:period]) / period
    return [first, *_continued(first, values[period:], 2 / (period + 1))]


def _continued(average: float, values: list[float], rate: float) -> list[float]:
    return [average := (value - average) * rate + average for value in values]


class _Emas(Smoother):
    """`depth` EMAs, each of the one before."""

    def __init__(self, period: int, depth: int) -> None:
        self.period, self.depth, self.rate = period, depth, 2 / (period + 1)
        self.first = depth * (period - 1) + 1
        self.memory = self.first + bars_to_forget(self.rate)

    def seed(self, columns: Columns) -> State:
        values, averages = columns[0], []
        for _ in range(self.depth):
            values = ema_series(values, self.period)
            averages.append(values[-1])
        return tuple(averages)

    def advance(self, state: State, columns: Columns) -> State:
        values, averages = columns[0], []
        for average in state:
            values = _continued(average, values, self.rate)
            averages.append(values[-1] if values else average)
        return tuple(averages)
