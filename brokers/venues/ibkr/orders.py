"""Finds and cancels the orders of tickets."""

import re
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any, NamedTuple

from brokers.core.money import ZERO
from brokers.core.orders import Status
from brokers.venues.errors import Declined, VenueError
from brokers.venues.ibkr import NAME
from brokers.venues.ibkr.client import Client
from brokers.venues.ibkr.legs import NEVER_PLACED, legs_of, order_ids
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
PRICE = re.compile(r"\d[\d,]*(\.\d+)?")
# After this long, a pair of which only one order is listed never had the other.
LISTING_LAG = timedelta(minutes=2)
# Look-ups list the orders more often than this, and a list of its own would make an exit wait.
STRAYS_EVERY = timedelta(seconds=10)


class Order(NamedTuple):
    id: str
    status: Status
    filled: Decimal = ZERO
    cause: str = ""
    inactive: bool = False
    # Whichever the row gives, since a stop's level is under one name or another.
    prices: tuple[Decimal, ...] = ()


class Orders:
    def __init__(self, client: Client, trades: Trades, account: str) -> None:
        self._client, self._trades, self._account = client, trades, account
        # By cOID, orders that were refused and may rest all the same, and until when to watch.
        self._strays: dict[str, datetime] = {}
        self._listed_at = datetime.min.replace(tzinfo=UTC)

    def listed(self) -> dict[str, Order]:
        """By cOID: those that are open, and those that ended in this session."""
        rows = self._client.listing(self._account, "iserver/account/orders")["orders"] or []
        listed = {
            row["order_ref"]: _order(row["orderId"], row["status"], row["filledQuantity"], row)
            for row in rows
            if row.get("order_ref") and row["acct"] == self._account
        }
        self._listed_at = datetime.now(UTC)
        for name, until in self._strays.copy().items():
            if name in listed and listed[name].status == Status.WORKING:
                self.withdraw(listed[name].id)
            elif name in listed or self._listed_at > until:
                self._strays.pop(name, None)
        return listed

    def disown(self, names: Iterable[str]) -> None:
        """No ticket will ask for these again, so they are cancelled if a later list has them."""
        self._strays.update(dict.fromkeys(names, datetime.now(UTC) + LISTING_LAG))

    def withdraw_strays(self) -> None:
        if self._strays and datetime.now(UTC) - self._listed_at >= STRAYS_EVERY:
            self.listed()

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
        overdue = _is_overdue(ticket)
        legs = [
            order or Order(known, Status.CANCELLED if overdue and not known else Status.WORKING)
            for order, known in zip(found, ids.values(), strict=True)
        ]
        statuses = {leg.status for leg in legs}
        is_spoilt = len(statuses) > 1 or _was_moved(ticket, legs)
        for leg in legs:
            # The broker can bring an inactive order back to life.
            if leg.id and (leg.inactive or (is_spoilt and leg.status == Status.WORKING)):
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
        # A stop that cannot be seen must not count as held, and is better replaced.
        is_lost = _is_old(ticket) or (ticket.kind == "protect" and _is_overdue(ticket))
        # Only a refusal to cancel it proves that nothing rests.
        if is_lost and NO_SUCH_ORDER.search(self.withdraw(order_id)):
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
    texts = (str(row.get(name)) for name in ("price", "auxPrice", "stop_price"))
    prices = tuple(filter(None, (number(text) for text in texts if PRICE.fullmatch(text))))
    return Order(str(order_id), status, number(filled), cause, word == "Inactive", prices)


def _was_moved(ticket: Ticket, orders: list[Order]) -> bool:
    """A level that a person edits at the broker keeps its order's id."""
    pairs = zip(legs_of(ticket), orders, strict=True)
    return ticket.kind == "protect" and any(
        order.prices and leg.price not in order.prices for leg, order in pairs
    )


def _is_overdue(ticket: Ticket) -> bool:
    return datetime.now(UTC) - ticket.sent_at > LISTING_LAG


def _is_old(ticket: Ticket) -> bool:
    """From before the last nightly reset."""
    return ticket.sent_at.astimezone(NEW_YORK).date() < datetime.now(NEW_YORK).date()
