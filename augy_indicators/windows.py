"""The recent end of a price history, at a cost that does not grow with the history."""

from collections import deque
from collections.abc import Iterable, Sequence
from itertools import islice
from operator import index

# A difference below this share of a price is the rounding of floats, as it is for TA-Lib.
ROUNDING = 1e-14


def checked_period(period: int, name: str = "period") -> int:
    try:
        whole = index(period)
    except TypeError:
        raise TypeError(f"{name} must be a whole number, not {period!r}") from None
    if whole < 1:
        raise ValueError(f"{name} must be at least 1, not {period}")
    return whole


def common_length(**histories: Sequence[float]) -> int:
    lengths = set(map(len, histories.values()))
    if len(lengths) > 1:
        found = ", ".join(f"{len(values)} {name}" for name, values in histories.items())
        raise ValueError(f"the lists must be equally long, but there are {found}")
    return lengths.pop()


def tail(prices: Sequence[float], count: int) -> list[float]:
    """The last `count` values of a list, tuple, deque, numpy array or pandas series."""
    if type(prices) is list:
        return prices[-count:]
    if isinstance(prices, deque):
        return list(islice(reversed(prices), count))[::-1]
    # Slicing a pandas series can mean labels; `iloc` always means positions.
    last = getattr(prices, "iloc", prices)[-count:]
    return last.tolist() if hasattr(last, "tolist") else list(last)


def floats(prices: Sequence[float], count: int) -> list[float]:
    """The same, whatever kind of numbers they were."""
    return list(map(float, tail(prices, count)))


def typical_prices(
    highs: Iterable[float], lows: Iterable[float], closes: Iterable[float]
) -> list[float]:
    return [(high + low + close) / 3 for high, low, close in zip(highs, lows, closes, strict=True)]


def differ(one: float, other: float) -> bool:
    return not abs(one - other) <= ROUNDING * (abs(one) + abs(other))
