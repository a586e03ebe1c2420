"""Tickets, as cTrader's orders and as the levels of its positions."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from brokers.core.money import ONE
from brokers.core.orders import Status
from brokers.venues.ctrader.catalogue import Catalogue
from brokers.venues.ctrader.enums import (
    ExecutionType,
    OrderStatus,
    OrderType,
    TimeInForce,
    TradeSide,
)
from brokers.venues.ctrader.orders import Orders, has_ended, is_level, label_of, owner_of
from brokers.venues.ctrader.refusals import LOGGED_OUT, Refused, before_sending, ignoring
from brokers.venues.ctrader.schema import Message
from brokers.venues.ctrader.session import Session
from brokers.venues.ctrader.units import PRICE_SCALE, VOLUME_SCALE, quantity_of, side_of, to_ms
from brokers.venues.errors import VenueError
from brokers.venues.messages import Report, Ticket

_NO_POSITION = "The position is no longer open at cTrader"
_TOO_LATE = ("ORDER_NOT_FOUND", "PENDING_EXECUTION", "UNABLE_TO_CANCEL_ORDER")


class Unfit(Exception):
    """The ticket cannot be sent as it is."""


class Trading:
    def __init__(self, session: Session, catalogue: Catalogue, orders: Orders) -> None:
        self._session, self._catalogue, self._orders = session, catalogue, orders

    def submit(self, ticket: Ticket) -> Report:
        try:
            return self._protect(ticket) if ticket.kind == "protect" else self._place(ticket)
        except Unfit as error:
            return Report(Status.REJECTED, cause=str(error))

    def look_up(self, tickets: Sequence[Ticket]) -> dict[str, Report]:
        if not tickets:
            return {}
        now = self._orders.open_now()
        reports = {
            each.client_id: self._protection(each, now)
            for each in tickets
            if each.kind == "protect"
        }
        for ticket, order in self._find([each for each in tickets if each.kind != "protect"], now):
            if ticket.reduces and self._would_reverse(ticket, order, now):
                self._cancel(order)
            reports[ticket.client_id] = self._report(ticket, order)
        return reports

    def cancel(self, ticket: Ticket) -> None:
        now = self._orders.open_now()
        if ticket.kind == "protect":
            for position in self._positions(ticket, now):
                if _has_levels(position, ticket):
                    with ignoring("POSITION_NOT_FOUND", "POSITION_NOT_OPEN"):
                        self._session.ask("AmendPositionSLTPReq", positionId=position.positionId)
        else:
            for _, order in self._find([ticket], now):
                if not has_ended(order):
                    self._cancel(order)

    def _place(self, ticket: Ticket) -> Report:
        with before_sending():
            fields = self._order_fields(ticket)
        event = self._send("NewOrderReq", **fields)
        if not event.HasField("order") or is_level(event.order):
            raise VenueError("cTrader answered without the order")
        return self._report(ticket, event.order)

    def _protect(self, ticket: Ticket) -> Report:
        with before_sending():
            positions = self._positions(ticket, self._orders.open_now())
        if not positions:
            raise Unfit(_NO_POSITION)
        levels = {"stopLoss": _double(ticket.stop_loss), "takeProfit": _double(ticket.take_profit)}
        for position in positions:
            if not _has_levels(position, ticket):
                self._send("AmendPositionSLTPReq", positionId=position.positionId, **levels)
        return Report(Status.WORKING)

    def _send(self, name: str, **fields: Any) -> Message:
        try:
            event = self._session.ask(name, **fields)
        except Refused as error:
            if error.code in LOGGED_OUT:
                raise
            raise Unfit(str(error)) from None
        if event.executionType == ExecutionType.ORDER_REJECTED:
            raise Unfit(_rejection(event.errorCode))
        return event

    def _order_fields(self, ticket: Ticket) -> dict[str, Any]:
        symbol = self._catalogue.symbol(ticket.symbol)
        rules = self._catalogue.rules(symbol)
        volume = ticket.quantity * VOLUME_SCALE
        if volume % rules.stepVolume:
            step = quantity_of(rules.stepVolume)
            raise Unfit(f"{ticket.symbol} trades in steps of {step} units, not {ticket.quantity}")
        at_once = ticket.kind == "market"
        lasts = TimeInForce.IMMEDIATE_OR_CANCEL if at_once else TimeInForce.GOOD_TILL_CANCEL
        fields = {
            "symbolId": symbol.symbolId,
            "orderType": OrderType[ticket.kind.upper()],
            "tradeSide": TradeSide[ticket.side.upper()],
            "volume": int(volume),
            "timeInForce": lasts,
            "clientOrderId": ticket.client_id,
            "label": label_of(ticket),
        }
        if not at_once:
            fields[f"{ticket.kind}Price"] = _double(ticket.price)
        now = self._orders.open_now()
        if ticket.reduces:
            return fields | self._exit_fields(ticket, int(volume), now)
        return fields | self._entry_fields(ticket, symbol, now)

    def _exit_fields(self, ticket: Ticket, volume: int, now: Message) -> dict[str, Any]:
        """Naming the position makes cTrader refuse the order if it has closed meanwhile."""
        held = [p for p in self._positions(ticket, now) if side_of(p.tradeData) != ticket.side]
        if not held:
            raise Unfit(_NO_POSITION)
        position = max(held, key=lambda each: each.tradeData.volume)
        return {"positionId": position.positionId, "volume": min(volume, position.tradeData.volume)}

    def _entry_fields(self, ticket: Ticket, symbol: Message, now: Message) -> dict[str, Any]:
        positions = self._positions(ticket, now)
        fields: dict[str, Any] = {}
        # A pending order has an empty position, which a second entry must share.
        if self._catalogue.is_hedged and (own := positions or self._own(ticket, now.order)):
            fields["positionId"] = own[0].positionId or None
        # Levels that the position has will cover what is added, until the exact ones are set.
        if ticket.stop_loss and not any(each.stopLoss for each in positions):
            fields["relativeStopLoss"] = self._distance(ticket, symbol, "stop", ticket.stop_loss)
        if ticket.take_profit and not any(each.takeProfit for each in positions):
            distance = self._distance(ticket, symbol, "target", ticket.take_profit)
            fields["relativeTakeProfit"] = distance
        return fields

    def _distance(self, ticket: Ticket, symbol: Message, name: str, level: Decimal) -> int:
        spot = self._catalogue.spots.of(symbol)
        price = spot.ask if ticket.side == "buy" else spot.bid
        below = (ticket.side == "buy") == (name == "stop")
        tick = ONE.scaleb(-self._catalogue.rules(symbol).digits)
        distance = int((price - level if below else level - price).quantize(tick) * PRICE_SCALE)
        if distance <= 0:
            raise Unfit(f"The price, {price}, has already reached the {name} at {level}")
        return distance

    def _positions(self, ticket: Ticket, now: Message) -> list[Message]:
        return self._own(ticket, now.position)

    def _own(self, ticket: Ticket, positions_or_orders: Sequence[Message]) -> list[Message]:
        return [
            each
            for each in positions_or_orders
            if self._catalogue.name(each.tradeData.symbolId) == ticket.symbol
            and (owner_of(each) == ticket.owner or not self._catalogue.is_hedged)
        ]

    def _protection(self, ticket: Ticket, now: Message) -> Report:
        positions = self._positions(ticket, now)
        if positions and all(_has_levels(each, ticket) for each in positions):
            return Report(Status.WORKING)
        cause = "The position has other levels at cTrader" if positions else _NO_POSITION
        return Report(Status.CANCELLED, cause=cause)

    def _find(self, tickets: list[Ticket], now: Message) -> list[tuple[Ticket, Message]]:
        listed = {order.orderId: order for order in now.order}
        if lost := [each.sent_at for each in tickets if self._orders.id_of(each) is None]:
            listed |= self._orders.read_since(to_ms(min(lost)))
        found = []
        for ticket in tickets:
            if (order_id := self._orders.id_of(ticket)) is not None:
                order = listed.get(order_id) or self._orders.current(order_id)
                if order is not None:
                    found.append((ticket, order))
        return found

    def _would_reverse(self, ticket: Ticket, order: Message, now: Message) -> bool:
        """cTrader has no reduce-only flag, and a position can shrink under a resting exit."""
        held = sum(
            each.tradeData.volume
            for each in now.position
            if each.positionId == order.positionId and side_of(each.tradeData) != ticket.side
        )
        rests = ticket.kind != "market" and not has_ended(order)
        return rests and order.tradeData.volume - order.executedVolume > held

    def _cancel(self, order: Message) -> None:
        with ignoring(*_TOO_LATE):
            self._session.ask("CancelOrderReq", orderId=order.orderId)

    def _report(self, ticket: Ticket, order: Message) -> Report:
        volume, cause = order.executedVolume, ""
        match order.orderStatus:
            case OrderStatus.ORDER_STATUS_ACCEPTED:
                status = Status.WORKING
            case OrderStatus.ORDER_STATUS_FILLED:
                status, volume = Status.FILLED, volume or order.tradeData.volume
                if quantity_of(volume) < ticket.quantity:
                    status, cause = Status.CANCELLED, "cTrader had no more to fill or to close"
            case OrderStatus.ORDER_STATUS_REJECTED:
                status, cause = Status.REJECTED, _rejection(self._orders.causes.get(order.orderId))
            case OrderStatus.ORDER_STATUS_EXPIRED:
                status, cause = Status.CANCELLED, "It expired at cTrader"
            case OrderStatus.ORDER_STATUS_CANCELLED:
                status = Status.CANCELLED
            case other:
                raise VenueError(f"cTrader gave an order the unknown status {other}")
        return Report(status, quantity_of(volume), cause, str(order.orderId))


def _rejection(code: str | None) -> str:
    return f"cTrader says {code}" if code else "cTrader rejected it"


def _double(price: Decimal | None) -> float | None:
    return None if price is None else float(price)


def _has_levels(position: Message, ticket: Ticket) -> bool:
    pairs = ((position.stopLoss, ticket.stop_loss), (position.takeProfit, ticket.take_profit))
    return all(round(held, 9) == round(float(wanted or 0), 9) for held, wanted in pairs)
