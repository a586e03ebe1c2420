"""Which of the broker's warnings about an order may be confirmed, by message id."""

from typing import Any

from brokers.venues.messages import Ticket

# No market data, and the notices on market orders, stops and price caps that any order may get.
NOTICES = {"o354", "o10151", "o10152", "o10153", "o10331"}
# The price is far from the market, in percent or in ticks.
DISTANCE = {"o163", "o382"}
# The person's own limits on size and value, and a stop that would trigger at once.
PRECAUTIONS = {"o383", "o451", "o403"}


def may_confirm(question: dict[str, Any], ticket: Ticket) -> bool:
    ids = question.get("messageIds") or []
    return len(ids) >= max(len(question["message"]), 1) and set(ids) <= _allowed(ticket)


def _allowed(ticket: Ticket) -> set[str]:
    """A precaution may keep a position from opening, but never from closing."""
    if ticket.reduces or ticket.kind == "protect":
        return NOTICES | DISTANCE | PRECAUTIONS
    return NOTICES | DISTANCE if _would_rest(ticket) else NOTICES


def _would_rest(ticket: Ticket) -> bool:
    if ticket.price is None:
        return False
    waits_for_a_fall = (ticket.side == "buy") == (ticket.kind == "limit")
    return ticket.price < ticket.quoted if waits_for_a_fall else ticket.price > ticket.quoted
