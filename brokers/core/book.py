"""Cash and positions. Every figure derives from the fills applied here."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from typing import NamedTuple

from brokers.core.money import ZERO

LONG = 1
SHORT = -1


@dataclass(slots=True)
class Position:
    symbol: str
    direction: int
    quantity: Decimal
    entry_price: Decimal
    entry_time: int
    # The part of the entry's fee that no closed trade has been charged yet.
    entry_fee: Decimal
    entry_reason: str = ""
    stop_loss: Decimal | None = None
    take_profit: Decimal | None = None

    @property
    def signed_quantity(self) -> Decimal:
        return self.direction * self.quantity


class Trade(NamedTuple):
    """One exit, whole or partial. `pnl` is net of `fees`."""

    symbol: str
    side: str
    entry_time: int
    exit_time: int
    quantity: Decimal
    entry_price: Decimal
    exit_price: Decimal
    pnl: Decimal
    fees: Decimal
    exit_reason: str
    entry_reason: str
    stop_loss: Decimal | None
    take_profit: Decimal | None


@dataclass(slots=True)
class Book:
    cash: Decimal
    positions: dict[str, Position] = field(default_factory=dict)

    def equity(self, marks: Mapping[str, Decimal]) -> Decimal:
        equity = self.cash
        for symbol, held in self.positions.items():
            equity += held.signed_quantity * marks[symbol]
        return equity

    def gross_exposure(self, marks: Mapping[str, Decimal]) -> Decimal:
        exposure = ZERO
        for symbol, held in self.positions.items():
            exposure += held.quantity * marks[symbol]
        return exposure

    def enter(
        self,
        symbol: str,
        direction: int,
        quantity: Decimal,
        price: Decimal,
        fee: Decimal,
        time: int,
        reason: str = "",
    ) -> Position:
        """Open a position, or add to one at weighted average cost."""
        held = self.positions.get(symbol)
        if held is None:
            held = Position(symbol, direction, quantity, price, time, fee, reason)
            self.positions[symbol] = held
        elif held.direction != direction:
            raise ValueError(f"{symbol} is held on the other side; exit it first")
        else:
            cost = held.quantity * held.entry_price + quantity * price
            held.quantity += quantity
            held.entry_price = cost / held.quantity
            held.entry_fee += fee
        self.cash -= direction * quantity * price + fee
        return held

    def exit(
        self, symbol: str, quantity: Decimal, price: Decimal, fee: Decimal, time: int, reason: str
    ) -> Trade:
        held = self.positions[symbol]
        if quantity > held.quantity:
            raise ValueError(f"cannot exit {quantity} of {symbol}: {held.quantity} is held")
        if quantity == held.quantity:
            entry_fee = held.entry_fee
            del self.positions[symbol]
        else:
            entry_fee = held.entry_fee * quantity / held.quantity
            held.entry_fee -= entry_fee
            held.quantity -= quantity
        self.cash += held.direction * quantity * price - fee
        fees = entry_fee + fee
        return Trade(
            symbol,
            "long" if held.direction == LONG else "short",
            held.entry_time,
            time,
            quantity,
            held.entry_price,
            price,
            held.direction * quantity * (price - held.entry_price) - fees,
            fees,
            reason,
            held.entry_reason,
            held.stop_loss,
            held.take_profit,
        )
