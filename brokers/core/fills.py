"""The price at which a simulated order fills."""

import math
from decimal import Decimal
from typing import NamedTuple, Protocol

from brokers.core.book import LONG
from brokers.core.money import ONE, to_decimal
from brokers.core.terms import Terms

_BASIS_POINT = Decimal("0.0001")


class Bar(NamedTuple):
    symbol: str
    open: float
    high: float
    low: float
    close: float
    volume: float = 0.0


class Guarded(Protocol):
    """A position, wherever it is kept."""

    @property
    def direction(self) -> int: ...
    @property
    def stop_loss(self) -> Decimal | None: ...
    @property
    def take_profit(self) -> Decimal | None: ...


class LevelExit(NamedTuple):
    price: Decimal
    reason: str


def slipped(price: Decimal, direction: int, slippage_bps: Decimal) -> Decimal:
    """Move a price against the trader: up for a purchase (+1), down for a sale (-1)."""
    return price * (ONE + direction * slippage_bps * _BASIS_POINT)


def level_bounds(position: Guarded) -> tuple[float, float]:
    """The prices strictly between which neither the stop nor the target is touched."""
    below, above = position.stop_loss, position.take_profit
    if position.direction != LONG:
        below, above = above, below
    return -math.inf if below is None else float(below), math.inf if above is None else float(above)


def touches_a_level(position: Guarded, bar: Bar) -> bool:
    below, above = level_bounds(position)
    return min(bar.low, bar.open) <= below or max(bar.high, bar.open) >= above


def level_exit(position: Guarded, bar: Bar, terms: Terms) -> LevelExit | None:
    """Where this bar closes the position by its stop or its target, if it does.

    The open comes first, as the one price whose place in the bar is known. When both levels
    lie inside the bar, the stop is assumed.
    """
    stop, target, side = position.stop_loss, position.take_profit, position.direction
    worst, best = (bar.low, bar.high) if side == LONG else (bar.high, bar.low)
    if stop is not None and side * bar.open <= side * float(stop):
        return stopped_exit(position, bar, terms)
    if target is not None and side * bar.open >= side * float(target):
        return _target_exit(to_decimal(bar.open), side, terms)
    if stop is not None and side * worst <= side * float(stop):
        return LevelExit(slipped(stop, -side, terms.market_bps), "stop_loss")
    if target is not None and side * best >= side * float(target):
        return _target_exit(target, side, terms)
    return None


def stopped_exit(position: Guarded, bar: Bar, terms: Terms) -> LevelExit:
    """For a stop that was passed before this bar opened."""
    price = slipped(to_decimal(bar.open), -position.direction, terms.market_bps)
    return LevelExit(price, "stop_loss")


def _target_exit(price: Decimal, side: int, terms: Terms) -> LevelExit:
    if terms.spread_bps:
        price = slipped(price, -side, terms.spread_bps / 2)
    return LevelExit(price, "take_profit")
