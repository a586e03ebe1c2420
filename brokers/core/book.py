"""Cash and positions. Every figure derives from the fills applied here."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from typing import NamedTuple

from brokers.core.money import ONE, ZERO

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
    # The book's currency for one of the symbol's: as the position was bought, and now.
    entry_rate: Decimal = ONE
    rate: Decimal = ONE

    @property
    def signed_quantity(self) -> Decimal:
        return self.direction * self.quantity

    def worth(self, price: Decimal) -> Decimal:
        """Of one unit. As at a broker, only the gain or loss converts at today's rate."""
        if self.rate == self.entry_rate == ONE:
            return price
        return self.entry_price * self.entry_rate + (price - self.entry_price) * self.rate

    def exposure(self, price: Decimal) -> Decimal:
        return self.quantity * price * self.rate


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
            equity += held.signed_quantity * held.worth(marks[symbol])
        return equity

    def gross_exposure(self, marks: Mapping[str, Decimal]) -> Decimal:
        exposure = ZERO
        for symbol, held in self.positions.items():
            exposure += held.exposure(marks[symbol])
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
        rate: Decimal = ONE,
    ) -> Position:
        """Open a position, or add to one at weighted average cost."""
        held = self.positions.get(symbol)
        if held is None:
            held = Position(symbol, direction, quantity, price, time, fee, reason, entry_rate=rate)
            self.positions[symbol] = held
        elif held.direction != direction:
            raise ValueError(f"{symbol} is held on the other side; exit it first")
        else:
            cost = held.quantity * held.entry_price + quantity * price
            if rate != held.entry_rate:
                paid = held.quantity * held.entry_price * held.entry_rate + quantity * price * rate
                held.entry_rate = paid / cost
            held.quantity += quantity
            held.entry_price = cost / held.quantity
            held.entry_fee += fee
        held.rate = rate
        self.cash -= direction * quantity * price * rate + fee
        return held

    def exit(
        self,
        symbol: str,
        quantity: Decimal,
        price: Decimal,
        fee: Decimal,
        time: int,
        reason: str,
        rate: Decimal = ONE,
    ) -> Trade:
        held = self.positions[symbol]
        held.rate = rate
        if quantity > held.quantity:
            raise ValueError(f"cannot exit {quantity} of {symbol}: {held.quantity} is held")
        if quantity == held.quantity:
            entry_fee = held.entry_fee
            del self.positions[symbol]
        else:
            entry_fee = held.entry_fee * quantity / held.quantity
            held.entry_fee -= entry_fee
            held.quantity -= quantity
        self.cash += held.direction * quantity * held.worth(price) - fee
        fees = entry_fee + fee
        return Trade(
            symbol,
            "long" if held.direction == LONG else "short",
            held.entry_time,
            time,
            quantity,
            held.entry_price,
            price,
            held.direction * quantity * (price - held.entry_price) * rate - fees,
            fees,
            reason,
            held.entry_reason,
            held.stop_loss,
            held.take_profit,
        )

    def receive(self, symbol: str, amount: Decimal) -> None:
        """A dividend, a swap or funding. It counts toward the trade that is open, if one is."""
        self.cash += amount
        if held := self.positions.get(symbol):
            held.entry_fee -= amount

    def split(self, symbol: str, quantity: Decimal) -> None:
        """The position becomes this many units, at the same cost."""
        held = self.positions[symbol]
        for name in ("entry_price", "stop_loss", "take_profit"):
            if (price := getattr(held, name)) is not None:
                setattr(held, name, price * held.quantity / quantity)
        held.quantity = quantity
