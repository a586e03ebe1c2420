from collections.abc import Sequence

from augy_indicators.windows import checked_period, tail


def sma(prices: Sequence[float], period: int = 20) -> float | None:
    """The mean of the last `period` prices."""
    # Agents call this on every bar, so the usual case avoids further calls.
    if type(prices) is list and type(period) is int and period > 0:
        return sum(prices[-period:]) / period if len(prices) >= period else None
    period = checked_period(period)
    return sum(tail(prices, period)) / period if len(prices) >= period else None
