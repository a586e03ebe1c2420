from collections.abc import Sequence
from itertools import pairwise

from augy_indicators.averages import ema_series
from augy_indicators.smoothing import (
    Columns,
    Smoother,
    State,
    bars_to_forget,
    bars_to_underflow,
    smoothed,
)
from augy_indicators.windows import (
    ROUNDING,
    checked_period,
    common_length,
    differ,
    floats,
    typical_prices,
)


def rsi(prices: Sequence[float], period: int = 14) -> float | None:
    """Wilder's relative strength index, from 0 to 100. Prices that never moved give 50."""
    state = smoothed(_Strength, (checked_period(period),), prices)
    if state is None:
        return None
    loss, gain = state[:2]
    return 100 * (gain / (gain + loss)) if gain + loss else 50.0


def roc(prices: Sequence[float], period: int = 12) -> float | None:
    """The change over `period` bars, in percent. From a price of zero it is 0."""
    period = checked_period(period)
    if len(prices) <= period:
        return None
    window = floats(prices, period + 1)
    return (window[-1] / window[0] - 1) * 100 if window[0] else 0.0


def macd(
    prices: Sequence[float], fast: int = 12, slow: int = 26, signal: int = 9
) -> tuple[float, float, float] | tuple[None, None, None]:
    """(macd, signal, histogram): the fast EMA less the slow one, its own EMA, and their gap."""
    fast, slow = sorted((checked_period(fast, "fast"), checked_period(slow, "slow")))
    state = smoothed(_Convergence, (fast, slow, checked_period(signal, "signal")), prices)
    if state is None:
        return None, None, None
    line = state[0] - state[1]
    return line, state[2], line - state[2]


def stochastic(
    highs: Sequence[float],
    lows: Sequence[float],
    closes: Sequence[float],
    k_period: int = 14,
    d_period: int = 3,
) -> tuple[float, float] | tuple[None, None]:
    """Fast (%K, %D): the close's place in the recent range, from 0 to 100, and its mean."""
    k_period, d_period = checked_period(k_period, "k_period"), checked_period(d_period, "d_period")
    needed = k_period + d_period - 1
    if common_length(highs=highs, lows=lows, closes=closes) < needed:
        return None, None
    highs, lows, places = floats(highs, needed), floats(lows, needed), []
    for start, close in enumerate(floats(closes, d_period)):
        high, low = max(highs[start : start + k_period]), min(lows[start : start + k_period])
        places.append(100 * ((close - low) / (high - low)) if differ(high, low) else 0.0)
    return places[-1], sum(places) / d_period


def williams_r(
    highs: Sequence[float], lows: Sequence[float], closes: Sequence[float], period: int = 14
) -> float | None:
    """The close's place in the recent range, from -100 at its low to 0 at its high."""
    period = checked_period(period)
    if common_length(highs=highs, lows=lows, closes=closes) < period:
        return None
    high, low = max(floats(highs, period)), min(floats(lows, period))
    return 100 * ((floats(closes, 1)[0] - high) / (high - low)) if differ(high, low) else 0.0


def cci(
    highs: Sequence[float], lows: Sequence[float], closes: Sequence[float], period: int = 20
) -> float | None:
    """The typical price's distance from its mean, in units of 0.015 mean deviations."""
    period = checked_period(period)
    if common_length(highs=highs, lows=lows, closes=closes) < period:
        return None
    typical = typical_prices(floats(highs, period), floats(lows, period), floats(closes, period))
    mean = sum(typical) / period
    deviation = sum(abs(price - mean) for price in typical) / period
    return 0.0 if deviation <= ROUNDING * abs(mean) else (typical[-1] - mean) / (0.015 * deviation)


class _Strength(Smoother):
    """The average loss and gain, the last price, and for how many bars it has stood still."""

    def __init__(self, period: int) -> None:
        self.period, self.first = period, period + 1
        self.memory = self.first + bars_to_forget(1 / period)
        self.longest_wait = bars_to_underflow(1 / period)

    def seed(self, columns: Columns) -> State:
        changes = [price - previous for previous, price in pairwise(columns[0])]
        gain = sum(change for change in changes if change > 0) / self.period
        loss = sum(-change for change in changes if not change > 0) / self.period
        return loss, gain, columns[0][-1], 0

    def advance(self, state: State, columns: Columns) -> State:
        loss, gain, previous, still = state
        period, keep = self.period, self.period - 1
        for price in columns[0]:
            change = price - previous
            previous = price
            if change > 0:
                gain, loss, still = (gain * keep + change) / period, loss * keep / period, 0
            else:
                gain, loss = gain * keep / period, (loss * keep - change) / period
                still = 0 if change else still + 1
        return loss, gain, previous, still

    def reach(self, state: State) -> int:
        # A flat stretch shrinks both averages alike, so their ratio remembers what came before it.
        still: int = state[-1]
        return self.memory + min(still, self.longest_wait)


class _Convergence(Smoother):
    """The fast EMA, the slow one and the signal."""

    def __init__(self, fast: int, slow: int, signal: int) -> None:
        self.fast, self.slow, self.signal = fast, slow, signal
        self.rates = [2 / (period + 1) for period in (fast, slow, signal)]
        self.first = slow + signal - 1
        self.memory = self.first + bars_to_forget(min(self.rates))

    def seed(self, columns: Columns) -> State:
        # As in TA-Lib, both averages have their first value on the same bar.
        fast = ema_series(columns[0][self.slow - self.fast :], self.fast)
        slow = ema_series(columns[0], self.slow)
        lines = [one - other for one, other in zip(fast, slow, strict=True)]
        return fast[-1], slow[-1], sum(lines) / self.signal

    def advance(self, state: State, columns: Columns) -> State:
        fast, slow, signal = state
        fast_rate, slow_rate, signal_rate = self.rates
        for price in columns[0]:
            fast += (price - fast) * fast_rate
            slow += (price - slow) * slow_rate
            signal += (fast - slow - signal) * signal_rate
        return fast, slow, signal
