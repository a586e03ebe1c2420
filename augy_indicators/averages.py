from collections.abc import Sequence

from augy_indicators.windows import checked_period, tail


def sma(prices: Sequence[float], period: int = 20) -> float | None:
    """The mean of the last `period` prices."""
    # Agents call this on every bar, so the usual case avoids further calls.
    try:
        if 0 < period <= len(prices):
            return sum(prices[-period:]) / period
    except TypeError:
        pass  # A deque, which has no slices, or a period that is no whole number.
    period = checked_period(period)
    return sum(tail(prices, period)) / period if len(prices) >= period else None
