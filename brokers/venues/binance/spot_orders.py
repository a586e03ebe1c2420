"""Spot orders. A stop with a target is one OCO list, placed and cancelled whole."""

from collections import Counter
from collections.abc import Mapping, Sequence

from brokers.core.orders import Status
from brokers.venues.binance.calls import PAIR, PLACE_PAIR, SPOT
from brokers.venues.binance.client import Archived
from brokers.venues.binance.orders import (
    CANCELLED,
    Level,
    Orders,
    Origin,
    combined,
    legs_of,
    terms_of,
)
from brokers.venues.binance.wire import Row, digits, pair_of
from brokers.venues.messages import Report, Ticket


class SpotOrders(Orders):
    market = SPOT

    def look_up(self, tickets: Sequence[Ticket]) -> dict[str, Report]:
        wanted = Counter(each.symbol for each in tickets if each.reference for _ in legs_of(each))
        resting = {
            (symbol, str(order["orderId"])): order
            for symbol, count in wanted.items()
            if count > 1
            for order in self._client.rows(SPOT.open_orders, symbol=pair_of(symbol))
        }
        reports = {t.client_id: self._settled(t, self._legs(t, resting)) for t in tickets}
        return {client_id: report for client_id, report in reports.items() if report}

    def cancel(self, ticket: Ticket) -> None:
        for leg in legs_of(ticket):
            # Cancelling renames an order, at random unless we give the name.
            names = {"origClientOrderId": leg.name, "newClientOrderId": leg.name + CANCELLED}
            if self._client.find(SPOT.cancel, symbol=pair_of(ticket.symbol), **names):
                return

    def _place(self, ticket: Ticket) -> Report:
        terms = {**terms_of(ticket), "newOrderRespType": "RESULT"}
        if ticket.kind == "protect" and ticket.stop_loss and ticket.take_profit:
            stop, target = legs_of(ticket)
            loss, gain = ("below", "above") if ticket.side == "sell" else ("above", "below")
            terms |= {
                "listClientOrderId": ticket.client_id,
                f"{loss}Type": "STOP_LOSS",
                f"{loss}StopPrice": digits(ticket.stop_loss),
                f"{loss}ClientOrderId": stop.name,
                f"{gain}Type": "LIMIT_MAKER",
                f"{gain}Price": digits(ticket.take_profit),
                f"{gain}ClientOrderId": target.name,
            }
            first, second = self._client.call(PLACE_PAIR, **terms)["orderReports"]
            return combined(ticket, [self._leg(ticket, first), self._leg(ticket, second)])
        [(leg, price)] = legs_of(ticket).items()
        if ticket.kind == "market" or price is None:
            terms |= {"type": ticket.kind.upper()}
        elif ticket.kind == "stop" or leg.level == "stop_loss":
            terms |= {"type": "STOP_LOSS", "stopPrice": digits(price)}
        else:
            terms |= {"type": "LIMIT", "price": digits(price), "timeInForce": "GTC"}
        order = self._client.call(SPOT.place, **terms, newClientOrderId=leg.name)
        return combined(ticket, [self._seen(order, leg)])

    def _legs(
        self, ticket: Ticket, resting: Mapping[tuple[str, str], Row] | None = None
    ) -> list[Report] | None:
        pair = pair_of(ticket.symbol)
        if ticket.reference:
            numbers = ticket.reference.split(",")
        elif not (named := self._by_name(ticket)):
            return None
        elif named["orderListId"] == -1:
            return [self._leg(ticket, named)]
        elif both := self._client.find(PAIR, orderListId=named["orderListId"]):
            numbers = [str(each["orderId"]) for each in both["orders"]]
        else:
            return None
        legs = []
        for number in numbers:
            try:
                order = (resting or {}).get((ticket.symbol, number))
                order = order or self._client.find(SPOT.order, symbol=pair, orderId=number)
            except Archived:
                legs.append(Report(Status.CANCELLED, reference=number))
                continue
            if not order:
                return None
            legs.append(self._leg(ticket, order))
        return legs

    def _by_name(self, ticket: Ticket) -> Row | None:
        first, pair = next(iter(legs_of(ticket))), pair_of(ticket.symbol)
        for name in (first.name, first.name + CANCELLED):
            if order := self._client.find(SPOT.order, symbol=pair, origClientOrderId=name):
                return order
        return None

    def _leg(self, ticket: Ticket, order: Row) -> Report:
        level = _level_of(order) if ticket.kind == "protect" else ""
        return self._seen(order, Origin(ticket.client_id, level))

    def _origin_of(self, order: Row) -> Origin:
        """Both legs of a cancelled list have one name, so the type tells them apart."""
        origin = super()._origin_of(order)
        return origin._replace(level=_level_of(order)) if origin.level else origin


def _level_of(order: Row) -> Level:
    return "stop_loss" if order["type"] == "STOP_LOSS" else "take_profit"
