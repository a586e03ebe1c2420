"""The one or two orders that a ticket becomes."""

from decimal import Decimal
from typing import Any, Literal, NamedTuple

from brokers.venues.messages import Ticket

Level = Literal["", "stop_loss", "take_profit"]
# A client id has no underscore.
LEVELS: dict[str, Level] = {"_sl": "stop_loss", "_tp": "take_profit"}
TYPES = {"market": "MKT", "limit": "LMT", "stop": "STP"}
# In a reference, for the half of a pair that was refused.
NEVER_PLACED = "-"


class Leg(NamedTuple):
    """`name` is its cOID, which lists give back as `order_ref`."""

    name: str
    type: str
    price: Decimal | None


def legs_of(ticket: Ticket) -> list[Leg]:
    if ticket.kind != "protect":
        return [Leg(ticket.client_id, TYPES[ticket.kind], ticket.price)]
    legs = [
        Leg(ticket.client_id + "_sl", "STP", ticket.stop_loss),
        Leg(ticket.client_id + "_tp", "LMT", ticket.take_profit),
    ]
    return [leg for leg in legs if leg.price is not None]


def order_ids(ticket: Ticket) -> dict[str, str]:
    """By leg. A reference is the broker's id for each, with commas, and empty where unknown."""
    known = dict(enumerate(ticket.reference.split(",")))
    return {leg.name: known.get(place, "") for place, leg in enumerate(legs_of(ticket))}


def ticket_and_level(name: str) -> tuple[str, Level]:
    level = LEVELS.get(name[-3:], "")
    return name[:-3] if level else name, level


def orders_for(ticket: Ticket, account: str, conid: int) -> list[dict[str, Any]]:
    legs = legs_of(ticket)
    return [
        {
            "acctId": account,
            "conid": conid,
            "cOID": leg.name,
            "orderType": leg.type,
            "side": ticket.side.upper(),
            "quantity": float(ticket.quantity),
            "tif": "DAY" if leg.type == "MKT" else "GTC",
            "outsideRTH": False,
            **({} if leg.type == "MKT" or leg.price is None else {"price": float(leg.price)}),
            **({"isSingleGroup": True} if len(legs) > 1 else {}),
        }
        for leg in legs
    ]
