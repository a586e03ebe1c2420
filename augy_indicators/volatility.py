import math
from collections.abc import Sequence

from augy_indicators.smoothing import Columns, Smoother, State, bars_to_forget, smoothed
from augy_indicators.windows import checked_period, common_length, floats, typical_prices

Bands = tuple[float, float, float] | tuple[None, None, None]

_CHANNEL_PERIOD = 20
_KELTNER_ATR_PERIOD = 10
_KELTNER_WIDTH = 2


def std_dev(prices: Sequence[float], period: int = 20) -> float | None:
    """The population standard deviation of the last `period` prices."""
    period = checked_period(period)
    return _mean_and_deviation(floats(prices, period))[1] if len(prices) >= period else None


def bollinger_bands(prices: Sequence[float], period: int = 20, std_dev: float = 2.0) -> Bands:
    """(upper, middle, lower): the SMA, with `std_dev` standard deviations either side."""
    period = checked_period(period)
    try:
        is_usable = 0 <= std_dev < math.inf
    except TypeError:
        raise TypeError(f"std_dev must be a number, not {std_dev!r}") from None
    if not is_usable:
        raise ValueError(f"std_dev must be finite and at least 0, not {std_dev}")
    if len(prices) < period:
        return None, None, None
    mean, deviation = _mean_and_deviation(floats(prices, period))
    return _around(mean, float(std_dev) * deviation)


def atr(
    highs: Sequence[float], lows: Sequence[float], closes: Sequence[float], period: int = 14
) -> float | None:
    """Wilder's average of the true range, which counts a gap from the previous close."""
    common_length(highs=highs, lows=lows, closes=closes)
    state = smoothed(_TrueRange, (checked_period(period),), highs, lows, closes)
    return None if state is None else state[0]


def keltner_channels(
    highs: Sequence[float], lows: Sequence[float], closes: Sequence[float]
) -> Bands:
    """(upper, middle, lower): the typical price's 20-bar EMA, with two 10-bar ATRs either side."""
    common_length(highs=highs, lows=lows, closes=closes)
    state = smoothed(_Keltner, (_CHANNEL_PERIOD, _KELTNER_ATR_PERIOD), highs, lows, closes)
    return (None, None, None) if state is None else _around(state[0], _KELTNER_WIDTH * state[1])


def donchian_channels(highs: Sequence[float], lows: Sequence[float]) -> Bands:
    """(upper, middle, lower): the extremes of 20 bars, the last included, and their midpoint."""
    if common_length(highs=highs, lows=lows) < _CHANNEL_PERIOD:
        return None, None, None
    upper, lower = max(floats(highs, _CHANNEL_PERIOD)), min(floats(lows, _CHANNEL_PERIOD))
    return upper, (upper + lower) / 2, lower


def true_ranges(columns: Columns, previous: float) -> list[float]:
    """Of highs, lows and closes that follow the close `previous`."""
    highs, lows, closes = columns
    return [
        max(high - low, abs(high - close), abs(low - close))
        for high, low, close in zip(highs, lows, [previous, *closes], strict=False)
    ]


def _around(middle: float, width: float) -> Bands:
    return middle + width, middle, middle - width


def _mean_and_deviation(prices: list[float]) -> tuple[float, float]:
    # Measured from one of them, large prices keep their digits and flat ones give exactly 0.
    offsets = [price - prices[0] for price in prices]
    mean = sum(offsets) / len(prices)
    squares = sum((offset - mean) * (offset - mean) for offset in offsets)
    return prices[0] + mean, math.sqrt(squares / len(prices))


class _TrueRange(Smoother):
    """The average and the last close."""

    def __init__(self, period: int) -> None:
        self.period, self.first = period, period + 1
        self.memory = self.first + bars_to_forget(1 / period)

    def seed(self, columns: Columns) -> State:
        closes = columns[2]
        ranges = true_ranges([column[1:] for column in columns], closes[0])
        return sum(ranges) / self.period, closes[-1]

    def advance(self, state: State, columns: Columns) -> State:
        average, close = state
        period, keep = self.period, self.period - 1
        for size in true_ranges(columns, close):
            average = (average * keep + size) / period
        return average, columns[2][-1] if columns[2] else close


class _Keltner(Smoother):
    """The middle line, then the state of the true range."""

    def __init__(self, period: int, atr_period: int) -> None:
        self.first, self.rate, self.range = period, 2 / (period + 1), _TrueRange(atr_period)
        self.memory = period + max(bars_to_forget(self.rate), self.range.memory)

    def seed(self, columns: Columns) -> State:
        # As in TA-Lib, both averages have their first value on the same bar.
        width = self.range.seed([column[-self.range.first :] for column in columns])
        return sum(typical_prices(*columns)) / self.first, *width

    def advance(self, state: State, columns: Columns) -> State:
        middle = state[0]
        for price in typical_prices(*columns):
            middle += (price - middle) * self.rate
        return middle, *self.range.advance(state[1:], columns)
