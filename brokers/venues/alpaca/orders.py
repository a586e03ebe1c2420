"""Places, follows and cancels the orders that make up a ticket."""

from collections.abc import Sequence
from itertools import islice

from brokers.core.money import ZERO
from brokers.core.orders import Status
from brokers.venues.alpaca.api import Api, Refused
from brokers.venues.alpaca.directory import FEW, PAGE_ORDERS, Directory
from brokers.venues.alpaca.replies import Order
from brokers.venues.alpaca.symbols import require_stock
from brokers.venues.alpaca.tickets import client_order_id, is_legs, order_for
from brokers.venues.errors import Declined, VenueError
from brokers.venues.messages import Report, Ticket

# In any other status, even done_for_day or suspended, an order may yet fill.
_ENDED = ("filled", "canceled", "expired", "rejected")
_CAUSES = {
    "rejected": "Alpaca rejected it after accepting it, and gives no reason",
    "expired": "it expired at Alpaca",
}


class Orders:
    def __init__(self, api: Api, directory: Directory) -> None:
        self._api, self._directory = api, directory

    def submit(self, ticket: Ticket) -> Report:
        require_stock(ticket.symbol)
        try:
            order = self._api.post(Order, "/v2/orders", order_for(ticket))
        except Refused as refusal:
            # Its code is that of other bad input too.
            if "client_order_id must be unique" in refusal.reason:
                return self._existing(ticket)
            lost = ticket.kind == "protect" and ticket.stop_loss is not None
            prefix = f"no stop is in force at {ticket.stop_loss:f}: " if lost else ""
            return Report(Status.REJECTED, cause=prefix + refusal.reason)
        self._directory.learn(order)
        return _report(ticket, order, _members(ticket, order))

    def look_up(self, tickets: Sequence[Ticket]) -> dict[str, Report]:
        found = self._find(tickets)
        reports = {}
        for ticket in tickets:
            if order := found[client_order_id(ticket)]:
                members = self._current(ticket, order)
                if not members and order.status == "filled":
                    continue  # Legs that a filled entry does not show must not count as held.
                for unwanted in _unwanted(members) if ticket.kind == "protect" else ():
                    self._cancel(unwanted.id)
                reports[ticket.client_id] = _report(ticket, order, members)
        return reports

    def cancel(self, ticket: Ticket) -> None:
        if order := self._fetch(ticket):
            for member in self._current(ticket, order):
                if member.status not in _ENDED:
                    self._cancel(member.id)
        elif ticket.reference and not is_legs(ticket):
            self._cancel(ticket.reference)

    def _existing(self, ticket: Ticket) -> Report:
        try:
            return self.look_up([ticket])[ticket.client_id]
        except (Declined, KeyError):
            # `Declined` would tell the caller that there is no order.
            raise VenueError("Alpaca already has this order, but has not shown it yet") from None

    def _find(self, tickets: Sequence[Ticket]) -> dict[str, Order | None]:
        wanted = {client_order_id(ticket): ticket for ticket in tickets}
        listed = {}
        if len(wanted) > FEW:
            oldest = min(ticket.sent_at for ticket in tickets)
            orders = self._directory.since(oldest, {ticket.symbol for ticket in tickets})
            listed = {o.client_order_id: o for o in islice(orders, PAGE_ORDERS) if o.is_complete}
        return {name: listed.get(name) or self._fetch(ticket) for name, ticket in wanted.items()}

    def _fetch(self, ticket: Ticket) -> Order | None:
        if ticket.reference:
            return self._directory.by_id(ticket.reference)
        return self._directory.by_client_id(client_order_id(ticket))

    def _current(self, ticket: Ticket, order: Order) -> list[Order]:
        """The ticket's orders as they are now: a person can replace any in Alpaca's dashboard."""
        legs = order.legs or []
        latest = self._latest(order)
        legs = [self._latest(leg) for leg in {o.id: o for o in legs + (latest.legs or [])}.values()]
        distinct = list({leg.id: leg for leg in legs}.values())
        return _members(ticket, latest.model_copy(update={"legs": distinct}))

    def _latest(self, order: Order) -> Order:
        self._directory.learn(order)
        if order.status != "replaced" or not order.replaced_by:
            return order
        if not (successor := self._directory.by_id(order.replaced_by)):
            return order
        # A replacement is taken to count the fills of the order that it replaces.
        filled = max(order.filled_qty, successor.filled_qty)
        return self._latest(successor.model_copy(update={"filled_qty": filled}))

    def _cancel(self, order_id: str) -> None:
        try:
            self._api.delete(f"/v2/orders/{order_id}")
        except Refused as refusal:
            if refusal.status not in (404, 422):
                raise


def _members(ticket: Ticket, order: Order) -> list[Order]:
    if ticket.kind != "protect":
        return [order]
    return [*([] if is_legs(ticket) else [order]), *(order.legs or ())]


def _unwanted(members: list[Order]) -> list[Order]:
    """Exits that rest though their partner has gone, or are no longer as they were sent."""
    resting = [each for each in members if each.status not in (*_ENDED, "pending_cancel")]
    ended = {each.status for each in members if each.status in _ENDED}
    if "filled" in ended or any(each.replaces for each in members):
        return resting
    # A stop that is no longer held has been triggered, which is what cancelled its target.
    return [o for o in resting if ended and (o.level == "take_profit" or o.status == "held")]


def _report(ticket: Ticket, order: Order, members: list[Order]) -> Report:
    """If both exits fill, `filled` is more than the ticket's quantity."""
    filled = sum((each.filled_qty for each in members), ZERO)
    statuses = {each.status for each in members}
    # An entry that shows none of its legs may still have them.
    unseen = not members and order.status not in _ENDED
    if unseen or not statuses.issubset(_ENDED):
        return Report(Status.WORKING, filled, reference=order.id)
    if "filled" in statuses or filled >= ticket.quantity:
        return Report(Status.FILLED, filled, reference=order.id)
    cause = next((text for status, text in _CAUSES.items() if status in statuses), "")
    status = Status.REJECTED if "rejected" in statuses else Status.CANCELLED
    return Report(status, filled, cause, order.id)
