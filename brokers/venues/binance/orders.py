"""A ticket is one order at Binance, or for `protect`, one for each level. Each is a leg."""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from decimal import Decimal
from typing import Literal, NamedTuple

from brokers.core.money import ZERO
from brokers.core.orders import Status
from brokers.venues.binance.calls import Market
from brokers.venues.binance.client import Client, Duplicate, Refused
from brokers.venues.binance.memory import Memory
from brokers.venues.binance.wire import PAGE_ROWS, Row, digits, pair_of
from brokers.venues.messages import Report, Ticket

Level = Literal["", "stop_loss", "take_profit"]

# A client id has no underscore, so a name can be read back.
SUFFIXES: dict[Level, str] = {"": "", "stop_loss": "_sl", "take_profit": "_tp"}
CANCELLED = "_c"
_NAME = re.compile(rf"([a-z0-9-]+)(_sl|_tp|)(?:{CANCELLED})?")
_STATUSES = {
    **dict.fromkeys(("NEW", "PENDING_NEW", "PARTIALLY_FILLED", "PENDING_CANCEL"), Status.WORKING),
    **dict.fromkeys(("CANCELED", "EXPIRED", "EXPIRED_IN_MATCH"), Status.CANCELLED),
    "FILLED": Status.FILLED,
    "REJECTED": Status.REJECTED,
}
# Up to this many, asking for orders one by one weighs no more than asking for a page.
_FEW = 5


class Origin(NamedTuple):
    """The ticket that made an order."""

    client_id: str
    level: Level

    @property
    def name(self) -> str:
        """The order's client id at Binance."""
        return self.client_id + SUFFIXES[self.level]

    @classmethod
    def read(cls, name: str) -> "Origin":
        if not (match := _NAME.fullmatch(name)):
            return cls("", "")
        return cls(match[1], next(level for level, end in SUFFIXES.items() if end == match[2]))


def legs_of(ticket: Ticket) -> dict[Origin, Decimal | None]:
    """With the price of each. The stop comes first."""
    if ticket.kind != "protect":
        return {Origin(ticket.client_id, ""): ticket.price}
    levels = {
        Origin(ticket.client_id, "stop_loss"): ticket.stop_loss,
        Origin(ticket.client_id, "take_profit"): ticket.take_profit,
    }
    return {leg: price for leg, price in levels.items() if price is not None}


def terms_of(ticket: Ticket) -> Row:
    side, quantity = ticket.side.upper(), digits(ticket.quantity)
    return {"symbol": pair_of(ticket.symbol), "side": side, "quantity": quantity}


def report_of(order: Row) -> Report:
    status = _STATUSES[order["status"]]
    unasked = status is Status.REJECTED or order["status"].startswith("EXPIRED")
    cause = f"Binance ended the order as {order['status']}" if unasked else ""
    return Report(status, Decimal(order["executedQty"]), cause, str(order["orderId"]))


def combined(ticket: Ticket, legs: Sequence[Report]) -> Report:
    statuses = {leg.status for leg in legs}
    filled = sum((leg.filled for leg in legs), ZERO)
    reference = ",".join(leg.reference for leg in legs)
    if Status.WORKING in statuses:
        return Report(Status.WORKING, filled, reference=reference)
    # Binance calls a reduce-only order filled even when it has cut it down to the position.
    if filled >= ticket.quantity:
        return Report(Status.FILLED, filled, reference=reference)
    status = Status.REJECTED if Status.REJECTED in statuses else Status.CANCELLED
    return Report(status, filled, next((leg.cause for leg in legs if leg.cause), ""), reference)


class Orders(ABC):
    market: Market

    def __init__(self, client: Client) -> None:
        self._client = client
        # A trade names only its order's number, which is unique within a symbol.
        self._origins: Memory[tuple[str, int], Origin] = Memory()

    def submit(self, ticket: Ticket) -> Report:
        try:
            return self._place(ticket)
        except Refused as refusal:
            return Report(Status.REJECTED, cause=str(refusal))
        except Duplicate:
            return Report(Status.WORKING)

    @abstractmethod
    def look_up(self, tickets: Sequence[Ticket]) -> dict[str, Report]: ...

    @abstractmethod
    def cancel(self, ticket: Ticket) -> None: ...

    def origins(self, pair: str, numbers: Collection[int]) -> dict[int, Origin]:
        """Of those orders that can be found."""
        if unknown := self._unknown(pair, numbers):
            self._learn(pair, unknown)
        return {number: found for number in numbers if (found := self._origins.get((pair, number)))}

    @abstractmethod
    def _place(self, ticket: Ticket) -> Report: ...

    def _origin_of(self, order: Row) -> Origin:
        return Origin.read(order["clientOrderId"])

    def _unknown(self, pair: str, numbers: Collection[int]) -> list[int]:
        return sorted(number for number in numbers if not self._origins.get((pair, number)))

    def _learn(self, pair: str, unknown: list[int]) -> None:
        while unknown:
            first, *rest = unknown
            if len(unknown) > _FEW:
                call = self.market.all_orders
                orders = self._client.rows(call, symbol=pair, orderId=first, limit=PAGE_ROWS)
                reached = max((order["orderId"] for order in orders), default=unknown[-1])
                rest = [number for number in rest if number > reached]
            else:
                order = self._client.find(self.market.order, symbol=pair, orderId=first)
                orders = [order] if order else []
            for order in orders:
                if order["orderId"] in unknown:
                    self._origins.put((pair, order["orderId"]), self._origin_of(order))
            unknown = rest

    def _seen(self, order: Row, origin: Origin) -> Report:
        self._origins.put((order["symbol"], order["orderId"]), origin)
        return report_of(order)

    def _settled(self, ticket: Ticket, legs: list[Report] | None) -> Report | None:
        """A pair of which one leg has ended loses the other too."""
        if legs and len({leg.status is Status.WORKING for leg in legs}) > 1:
            self.cancel(ticket)
            legs = self._legs(ticket._replace(reference=combined(ticket, legs).reference))
        return combined(ticket, legs) if legs else None

    @abstractmethod
    def _legs(self, ticket: Ticket) -> list[Report] | None:
        """None, unless enough of it can be found."""
