"""How Binance spells symbols, amounts and times."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any

from brokers.venues.errors import VenueError

Row = dict[str, Any]

CURRENCY = "USDT"
PAGE_ROWS = 1_000
# Binance counts in milliseconds.
MINUTE = 60_000
HOUR = 60 * MINUTE
DAY = 24 * HOUR
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def coin_of(symbol: str) -> str:
    return symbol.partition("/")[0]


def pair_of(symbol: str) -> str:
    return coin_of(symbol) + CURRENCY


def digits(amount: Decimal) -> str:
    """An exponent is refused, and so are more decimals than the symbol has, even zeros."""
    return f"{amount.normalize():f}"


def to_milliseconds(moment: datetime) -> int:
    return (moment - _EPOCH) // timedelta(milliseconds=1)


def to_datetime(milliseconds: int) -> datetime:
    return _EPOCH + timedelta(milliseconds=milliseconds)


def windows(start: int, now: int, length: int) -> Iterator[dict[str, int]]:
    """Query bounds from `start` on. The last is open, so that it holds the very latest."""
    while now - start > length - HOUR:
        yield {"startTime": start, "endTime": start + length - HOUR - 1}
        start += length - HOUR
    yield {"startTime": start}


@contextmanager
def reading() -> Iterator[None]:
    """Turns a reply of the wrong shape into an error that quotes none of it."""
    try:
        yield
    except (LookupError, TypeError, ValueError, ArithmeticError, AttributeError) as error:
        raise VenueError(f"Binance sent an unexpected reply ({type(error).__name__})") from None
