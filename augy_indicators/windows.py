"""The recent end of a price history, at a cost that does not grow with the history."""

from collections import deque
from collections.abc import Sequence
from itertools import islice
from operator import index


def checked_period(period: int) -> int:
    try:
        whole = index(period)
    except TypeError:
        raise TypeError(f"period must be a whole number, not {period!r}") from None
    if whole < 1:
        raise ValueError(f"period must be at least 1, not {period}")
    return whole


def tail(prices: Sequence[float], count: int) -> list[float]:
    """The last `count` values of a list, tuple, deque, numpy array or pandas series."""
    if type(prices) is list:
        return prices[-count:]
    if isinstance(prices, deque):
        return list(islice(reversed(prices), count))[::-1]
    # Slicing a pandas series can mean labels; `iloc` always means positions.
    return [float(price) for price in getattr(prices, "iloc", prices)[-count:]]
