"""Finds and cancels the orders of tickets."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any, NamedTuple

from brokers.core.money import ZERO
from brokers.core.orders import Status
from brokers.venues.errors import Declined, VenueError
from brokers.venues.ibkr import NAME
from brokers.venues.ibkr.client import Client
from brokers.venues.ibkr.legs import NEVER_PLACED, order_ids
from brokers.venues.ibkr.trades import Trades
from brokers.venues.ibkr.wire import NEW_YORK, number, plain
from brokers.venues.messages import Report, Ticket

# Any other may still trade, such as PendingCancel.
ENDINGS = {
    "Filled": Status.FILLED,
    "Cancelled": Status.CANCELLED,
    "ApiCancelled": Status.CANCELLED,
    "Inactive": Status.REJECTED,
    "Rejected": Status.REJECTED,
}
NO_SUCH_ORDER = re.compile(r"doesn't exist|does not exist|not found", re.I)
# After this long, a pair of which only one order is listed never had the other.
LISTING_LAG = timedelta(minutes=2)


class Order(NamedTuple):
    id: str
    status: Status
    filled: Decimal = ZERO
    cause: str = ""
    inactive: bool = False


class Orders:
    def __init__(self, client: Client, trades: Trades, account: str) -> None:
        self._client, self._trades, self._account = client, trades, account

    def listed(self) -> dict[str, Order]:
        """By cOID: those that are open, and those that ended in this session."""
        rows = self._client.listing(self._account, "iserver/account/orders")["orders"] or []
        return {
            row["order_ref"]: _order(row["orderId"], row["status"], row["filledQuantity"], row)
            for row in rows
            if row.get("order_ref") and row["acct"] == self._account
        }

    def look_up(self, tickets: Sequence[Ticket]) -> dict[str, Report]:
        listed = self.listed() if tickets else {}
        reports = {ticket.client_id: self._report(ticket, listed) for ticket in tickets}
        return {client_id: report for client_id, report in reports.items() if report}

    def cancel(self, ticket: Ticket) -> None:
        ids = order_ids(ticket)
        if not all(ids.values()):
            listed = self.listed()
            ids.update({name: listed[name].id for name in ids if name in listed})
        for order_id in ids.values():
            if order_id not in ("", NEVER_PLACED):
                self.withdraw(order_id)

    def withdraw(self, order_id: str) -> str:
        """Gives the refusal, if there is one."""
        path = f"iserver/account/{self._account}/order/{order_id}"
        return self._client.request("DELETE", path).refusal

    def _report(self, ticket: Ticket, listed: dict[str, Order]) -> Report | None:
        ids = order_ids(ticket)
        found = [listed.get(name) or self._unlisted(ticket, name, ids[name]) for name in ids]
        if not any(found):
            return None
        overdue = datetime.now(UTC) - ticket.sent_at > LISTING_LAG
        legs = [
            order or Order(known, Status.CANCELLED if overdue and not known else Status.WORKING)
            for order, known in zip(found, ids.values(), strict=True)
        ]
        statuses = {leg.status for leg in legs}
        for leg in legs:
            survives = leg.status == Status.WORKING and len(statuses) > 1
            # The broker can bring an inactive order back to life.
            if leg.id and (survives or leg.inactive):
                self.withdraw(leg.id)
        filled = sum((leg.filled for leg in legs), ZERO)
        if Status.WORKING in statuses:
            status = Status.WORKING
        elif Status.FILLED in statuses or filled >= ticket.quantity:
            status = Status.FILLED
        else:
            status = Status.REJECTED if Status.REJECTED in statuses else Status.CANCELLED
        cause = next((leg.cause for leg in legs if leg.cause), "")
        return Report(status, filled, cause, ",".join(leg.id for leg in legs))

    def _unlisted(self, ticket: Ticket, name: str, order_id: str) -> Order | None:
        """It is too new for the list, or it ended before this session began."""
        if order_id == NEVER_PLACED:
            return Order(order_id, Status.REJECTED, cause=f"{NAME} refused half of the pair")
        if (filled := self._trades.filled(name)) >= ticket.quantity:
            return Order(order_id, Status.FILLED, filled)
        if not order_id:
            return Order("", Status.CANCELLED, filled) if filled and _is_old(ticket) else None
        if order := self._status(order_id):
            return order
        # Only a refusal to cancel it proves that nothing rests.
        if _is_old(ticket) and NO_SUCH_ORDER.search(self.withdraw(order_id)):
            self._trades.fetch(ticket.sent_at)
            return Order(order_id, Status.CANCELLED, self._trades.filled(name))
        return None

    def _status(self, order_id: str) -> Order | None:
        try:
            answer = self._client.request("GET", f"iserver/account/order/status/{order_id}")
        except Declined:
            raise
        except VenueError:
            # An order that it no longer remembers gets status 503.
            return None
        if answer.refusal:
            return None
        return _order(order_id, answer.body["order_status"], answer.body["cum_fill"], answer.body)


def _order(order_id: object, word: str, filled: object, row: dict[str, Any]) -> Order:
    status = ENDINGS.get(word, Status.WORKING)
    cause = plain(row.get("order_cancellation_by_system_reason") or "")
    if status == Status.REJECTED:
        cause = cause or f"{NAME} rejected the order after taking it"
    return Order(str(order_id), status, number(filled), cause, word == "Inactive")


def _is_old(ticket: Ticket) -> bool:
    """From before the last nightly reset."""
    return ticket.sent_at.astimezone(NEW_YORK).date() < datetime.now(NEW_YORK).date()
