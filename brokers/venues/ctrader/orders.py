"""Finds orders, and whose they are. It remembers them, because history is rationed."""

import re
import threading
from typing import Generic, TypeVar

from brokers.venues.ctrader.enums import OrderStatus, OrderType
from brokers.venues.ctrader.refusals import ignoring
from brokers.venues.ctrader.schema import Message, name_of
from brokers.venues.ctrader.session import Session
from brokers.venues.ctrader.units import SKEW_MS, now_ms
from brokers.venues.messages import Ticket

_REMEMBERED = 5000
Key = TypeVar("Key")
Value = TypeVar("Value")


def label_of(ticket: Ticket) -> str:
    return f"tradehelm:{ticket.owner}:{ticket.client_id}"


def owner_of(order_or_position: Message) -> str:
    found = re.match(r"tradehelm:([0-9a-f]{32}):", order_or_position.tradeData.label)
    return found[1] if found else ""


def is_level(order: Message) -> bool:
    """The broker's own order for a stop and target, which may carry its entry's client id."""
    return bool(order.orderType == OrderType.STOP_LOSS_TAKE_PROFIT)


def has_ended(order: Message) -> bool:
    return bool(order.orderStatus != OrderStatus.ORDER_STATUS_ACCEPTED)


class Recent(Generic[Key, Value]):
    """A mapping that forgets its oldest entries."""

    def __init__(self) -> None:
        self._values: dict[Key, Value] = {}
        self._lock = threading.Lock()

    def get(self, key: Key) -> Value | None:
        return self._values.get(key)

    def put(self, key: Key, value: Value) -> None:
        with self._lock:
            self._values[key] = value
            if len(self._values) > _REMEMBERED:
                del self._values[next(iter(self._values))]


class Orders:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._orders: Recent[int, Message] = Recent()
        self._ids: Recent[str, int] = Recent()
        self._owners: Recent[int, str] = Recent()
        # Only an event says why an order was rejected.
        self.causes: Recent[int, str] = Recent()
        session.listeners.append(self._hear)

    def open_now(self) -> Message:
        """The open positions and the pending orders."""
        reply = self._session.ask("ReconcileReq")
        for order in reply.order:
            self._note(order)
        for position in reply.position:
            self._owners.put(position.positionId, owner_of(position))
        return reply

    def id_of(self, ticket: Ticket) -> int | None:
        return int(ticket.reference) if ticket.reference else self._ids.get(ticket.client_id)

    def known(self, order_id: int) -> Message | None:
        return self._orders.get(order_id)

    def current(self, order_id: int) -> Message | None:
        order = self.known(order_id)
        if order is not None and has_ended(order):
            return order
        with ignoring("ORDER_NOT_FOUND"):
            return self._note(self._session.ask("OrderDetailsReq", orderId=order_id).order)
        return None

    def read_since(self, milliseconds: int) -> dict[int, Message]:
        first, last = milliseconds - SKEW_MS, now_ms() + SKEW_MS
        listed = self._session.rows("OrderListReq", "order", first, last)
        return {order.orderId: self._note(order) for order in listed}

    def opener(self, position_id: int) -> str:
        """On a hedged account, a position is the book's whose order opened it."""
        owner = self._owners.get(position_id)
        if owner is None:
            owner = next(iter(self._owners_in_turn(position_id)), "")
        return owner

    def last_trader(self, position_id: int) -> str:
        """On a netted account, a position can outlast the book that opened it."""
        return next(filter(None, reversed(self._owners_in_turn(position_id))), "")

    def _owners_in_turn(self, position_id: int) -> list[str]:
        listed = self._session.ask("OrderListByPositionIdReq", positionId=position_id).order
        traded = [each for each in listed if each.executedVolume and not is_level(each)]
        return [owner_of(each) for each in sorted(traded, key=lambda order: order.orderId)]

    def _note(self, order: Message) -> Message:
        known = self.known(order.orderId)
        # A reply that was on its way can be older than an event.
        if known is not None and has_ended(known) and not has_ended(order):
            return known
        # A copy, or it would keep the whole of its reply in memory.
        kept = type(order)()
        kept.CopyFrom(order)
        self._orders.put(order.orderId, kept)
        if order.clientOrderId and not is_level(order):
            self._ids.put(order.clientOrderId, order.orderId)
        return kept

    def _hear(self, message: Message) -> None:
        if name_of(message) == "OrderErrorEvent" and message.orderId:
            self.causes.put(message.orderId, message.errorCode)
        elif name_of(message) == "ExecutionEvent" and message.HasField("order"):
            if message.errorCode:
                self.causes.put(message.order.orderId, message.errorCode)
            self._note(message.order)
