"""Where a bar fills an order that was placed before it."""

from decimal import Decimal
from typing import NamedTuple

from brokers.core.fills import Bar, slipped
from brokers.core.money import to_decimal


class RestingFill(NamedTuple):
    price: Decimal
    at_open: bool


def resting_fill(
    kind: str, direction: int, level: Decimal | None, bar: Bar, slippage_bps: Decimal
) -> RestingFill | None:
    """`direction` is +1 to buy. A limit must be traded through; a stop need only be touched."""
    opening = to_decimal(bar.open)
    if kind == "market" or level is None:
        return RestingFill(slipped(opening, direction, slippage_bps), True)
    cheapest, dearest = map(to_decimal, (bar.low, bar.high)[::direction])
    if kind == "limit":
        if direction * opening < direction * level:
            return RestingFill(opening, True)
        return RestingFill(level, False) if direction * cheapest < direction * level else None
    if direction * opening >= direction * level:
        return RestingFill(slipped(opening, direction, slippage_bps), True)
    if direction * dearest >= direction * level:
        return RestingFill(slipped(level, direction, slippage_bps), False)
    return None


def after_entry(bar: Bar, direction: int, price: Decimal) -> Bar:
    """The bar for a position entered inside it. A good move may have come before the entry."""
    entry = float(price)
    if direction > 0:
        return Bar(bar.symbol, entry, entry, min(bar.low, entry), bar.close, bar.volume)
    return Bar(bar.symbol, entry, max(bar.high, entry), entry, bar.close, bar.volume)
