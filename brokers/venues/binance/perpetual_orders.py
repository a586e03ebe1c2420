"""Orders in perpetuals. Whatever has a trigger is an algo order, which makes an order when hit.

Binance does not tie a stop to its target, so a look-up cancels the one that is left.
"""

from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal

from brokers.core.orders import Status
from brokers.venues.binance.calls import (
    ALGO,
    ALL_ALGOS,
    CANCEL_ALGO,
    OPEN_ALGOS,
    PERPETUAL,
    PLACE_ALGO,
)
from brokers.venues.binance.client import Client, Duplicate, Refused
from brokers.venues.binance.memory import Memory
from brokers.venues.binance.orders import Orders, Origin, combined, legs_of, terms_of
from brokers.venues.binance.wire import (
    DAY,
    MINUTE,
    PAGE_ROWS,
    Row,
    digits,
    pair_of,
    to_milliseconds,
)
from brokers.venues.errors import Declined, VenueError
from brokers.venues.messages import Report, Ticket

# An order of this age that ends unfilled can no longer be looked up.
_FORGOTTEN_AFTER = 3 * DAY
# By then, a target that was sent after its stop has arrived, or is past its receive window.
_TARGET_ARRIVES_WITHIN = 30_000
_ENDED = {"CANCELED": Status.CANCELLED, "EXPIRED": Status.CANCELLED, "REJECTED": Status.REJECTED}
_NO_TARGET = "The target was not placed, so the stop was withdrawn"


class PerpetualOrders(Orders):
    market = PERPETUAL

    def __init__(self, client: Client) -> None:
        super().__init__(client)
        # Targets that are certainly not at Binance, with the reason.
        self._unplaced: Memory[Origin, Report] = Memory()
        # Algo orders that were waiting when last seen, with their symbols.
        self._waiting: dict[str, str] = {}

    def look_up(self, tickets: Sequence[Ticket]) -> dict[str, Report]:
        reports = {each.client_id: self._settled(each, self._legs(each)) for each in tickets}
        return {client_id: report for client_id, report in reports.items() if report}

    def cancel(self, ticket: Ticket) -> None:
        # The stop goes last, so that a failure halfway leaves the position its stop.
        for leg in reversed(legs_of(ticket)):
            if _is_algo(ticket):
                self._client.find(CANCEL_ALGO, clientAlgoId=leg.name)
            else:
                pair = pair_of(ticket.symbol)
                self._client.find(PERPETUAL.cancel, symbol=pair, origClientOrderId=leg.name)

    def _place(self, ticket: Ticket) -> Report:
        (first, price), *others = legs_of(ticket).items()
        if not others:
            return combined(ticket, [self._send(ticket, first, price)])
        [(target, target_price)] = others
        unplaced = Report(Status.CANCELLED, cause=_NO_TARGET)
        try:
            stop = self._send(ticket, first, price)
        except VenueError as error:
            if not isinstance(error, Duplicate):
                self._unplaced.put(target, unplaced)
            raise
        try:
            return combined(ticket, [stop, self._send(ticket, target, target_price)])
        except Declined as error:
            status = Status.REJECTED if isinstance(error, Refused) else Status.CANCELLED
            unplaced = Report(status, cause=f"{_NO_TARGET}: {error}")
            self._unplaced.put(target, unplaced)
        # The stop is at Binance, so nothing may now say that the ticket was declined.
        with suppress(VenueError):
            if report := self._settled(ticket, [stop, unplaced]):
                return report
        return combined(ticket, [stop, unplaced])

    def _send(self, ticket: Ticket, leg: Origin, price: Decimal | None) -> Report:
        terms = terms_of(ticket)
        if ticket.reduces or ticket.kind == "protect":
            terms["reduceOnly"] = "true"
        if _is_algo(ticket) and price is not None:
            kind = "TAKE_PROFIT_MARKET" if leg.level == "take_profit" else "STOP_MARKET"
            terms |= {"algoType": "CONDITIONAL", "type": kind, "triggerPrice": digits(price)}
            algo = self._client.call(PLACE_ALGO, **terms, clientAlgoId=leg.name)
            self._note(algo)
            return Report(Status.WORKING, reference=str(algo["algoId"]))
        if ticket.kind == "limit" and price is not None:
            terms |= {"price": digits(price), "timeInForce": "GTC"}
        terms |= {"type": ticket.kind.upper(), "newOrderRespType": "RESULT"}
        order = self._client.call(PERPETUAL.place, **terms, newClientOrderId=leg.name)
        return self._seen(order, leg)

    def _legs(self, ticket: Ticket) -> list[Report] | None:
        first, *others = legs_of(ticket)
        number, _, target_number = ticket.reference.partition(",")
        if not (row := self._find(ticket, first, number)):
            if not self._is_forgotten(ticket, number):
                return None
            legs = [Report(Status.CANCELLED, reference=number)]
        else:
            legs = [self._read(row, first)]
        for target in others:
            if unplaced := self._unplaced.get(target):
                legs.append(unplaced)
            elif found := self._find(ticket, target, target_number):
                legs.append(self._read(found, target))
            elif self._is_forgotten(ticket, target_number):
                legs.append(Report(Status.CANCELLED, reference=target_number))
            elif target_number or (row and self._age(row["createTime"]) < _TARGET_ARRIVES_WITHIN):
                legs.append(Report(Status.WORKING, reference=target_number))
            else:
                # One "not found" proves nothing, so make sure of it.
                self._client.find(CANCEL_ALGO, clientAlgoId=target.name)
                legs.append(Report(Status.CANCELLED, cause=_NO_TARGET))
        return legs

    def _find(self, ticket: Ticket, leg: Origin, number: str) -> Row | None:
        pair = pair_of(ticket.symbol)
        if _is_algo(ticket):
            row = self._client.find(ALGO, clientAlgoId=leg.name)
            resting, field = OPEN_ALGOS, "clientAlgoId"
        else:
            row = self._client.find(PERPETUAL.order, symbol=pair, origClientOrderId=leg.name)
            resting, field = PERPETUAL.open_orders, "clientOrderId"
        if row or not self._is_forgotten(ticket, number):
            return row
        # After 90 days even an open order cannot be looked up, though it is still listed.
        rows: list[Row] = self._client.rows(resting, symbol=pair)
        return next((each for each in rows if each[field] == leg.name), None)

    def _read(self, row: Row, leg: Origin) -> Report:
        if "algoId" not in row:
            return self._seen(row, leg)
        self._note(row)
        number, state = str(row["algoId"]), row["algoStatus"]
        if made := _order_made_by(row):
            order = self._client.find(PERPETUAL.order, symbol=row["symbol"], orderId=made)
            report = self._seen(order, leg) if order else Report(Status.WORKING)
            return report._replace(reference=number)
        if state == "NEW" or self._is_firing(row):
            return Report(Status.WORKING, reference=number)
        cause = "" if state == "CANCELED" else f"Binance ended the order as {state}"
        status = Status.CANCELLED if state == "FINISHED" else _ENDED[state]
        return Report(status, cause=cause, reference=number)

    def _note(self, algo: Row) -> None:
        name, pair = algo["clientAlgoId"], algo["symbol"]
        if made := _order_made_by(algo):
            self._origins.put((pair, made), Origin.read(name))
        if algo["algoStatus"] == "NEW" or self._is_firing(algo):
            self._waiting[name] = pair
        else:
            self._waiting.pop(name, None)

    def _learn(self, pair: str, unknown: list[int]) -> None:
        """Nothing promises that a triggered order has its algo order's name, so ask those first."""
        algos = self._client.rows(ALL_ALGOS, symbol=pair, limit=PAGE_ROWS)
        # That list goes back only a week.
        listed = {algo["clientAlgoId"] for algo in algos}
        for name, symbol in self._waiting.copy().items():
            if symbol == pair and name not in listed:
                if algo := self._client.find(ALGO, clientAlgoId=name):
                    algos.append(algo)
                else:
                    self._waiting.pop(name, None)
        for algo in algos:
            self._note(algo)
        if not any(map(self._is_firing, algos)):
            super()._learn(pair, self._unknown(pair, unknown))

    def _is_firing(self, algo: Row) -> bool:
        """It has been hit, and does not yet say which order it made."""
        if _order_made_by(algo):
            return False
        if algo["algoStatus"] == "FINISHED":
            return self._age(algo["updateTime"]) < MINUTE
        return algo["algoStatus"] in ("TRIGGERING", "TRIGGERED")

    def _is_forgotten(self, ticket: Ticket, number: str) -> bool:
        """A number proves that Binance once had the order."""
        return bool(number) and self._age(to_milliseconds(ticket.sent_at)) > _FORGOTTEN_AFTER

    def _age(self, milliseconds: int) -> int:
        return self._client.host(ALGO).now() - milliseconds


def _is_algo(ticket: Ticket) -> bool:
    return ticket.kind in ("stop", "protect")


def _order_made_by(algo: Row) -> int:
    return int(algo.get("actualOrderId") or 0)
