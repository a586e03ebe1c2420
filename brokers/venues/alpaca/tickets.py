"""A ticket as the order that Alpaca is sent."""

from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal
from typing import Any

from brokers.venues.messages import LEGS, Ticket

# On a client id, it tells a protective order from a plain stop or limit, even after a restart.
PROTECTS = "_p"
CENT = Decimal("0.01")


def tick_at(price: Decimal) -> Decimal:
    return CENT if price >= 1 else Decimal("0.0001")


def is_legs(ticket: Ticket) -> bool:
    return ticket.kind == "protect" and ticket.client_id.endswith(LEGS)


def client_order_id(ticket: Ticket) -> str:
    """For an entry's legs, the entry's: Alpaca names legs itself."""
    if is_legs(ticket):
        return ticket.client_id.removesuffix(LEGS)
    return ticket.client_id + (PROTECTS if ticket.kind == "protect" else "")


def order_for(ticket: Ticket) -> dict[str, Any]:
    protects = ticket.kind == "protect"
    exit_side = ticket.side if protects else {"buy": "sell", "sell": "buy"}[ticket.side]
    levels = {}
    if ticket.stop_loss is not None:
        levels["stop_loss"] = {"stop_price": _price(ticket.stop_loss, exit_side)}
    if ticket.take_profit is not None:
        levels["take_profit"] = {"limit_price": _price(ticket.take_profit, exit_side)}
    # Legs inherit their entry's time in force, and must outlive the day.
    for_the_day = ticket.quantity % 1 or (ticket.kind == "market" and not levels)
    order: dict[str, Any] = {
        "client_order_id": client_order_id(ticket),
        "symbol": ticket.symbol,
        "side": ticket.side,
        "qty": _plain(ticket.quantity),
        "type": ticket.kind,
        "time_in_force": "day" if for_the_day else "gtc",
    }
    if protects and len(levels) == 2:
        return {**order, **levels, "type": "limit", "order_class": "oco"}
    if ticket.reduces:
        order["position_intent"] = f"{ticket.side}_to_close"
    if protects and "stop_loss" in levels:
        return {**order, **levels["stop_loss"], "type": "stop"}
    if protects:
        return {**order, **levels["take_profit"], "type": "limit"}
    if ticket.kind != "market" and ticket.price is not None:
        order[f"{ticket.kind}_price"] = _price(ticket.price, ticket.side)
    if levels:
        order.update(levels, order_class="bracket" if len(levels) == 2 else "oto")
    return order


def _price(price: Decimal, side: str) -> str:
    """A stock under $1 has a finer tick than its levels above $1. No limit or stop gets looser."""
    return _plain(price.quantize(tick_at(price), ROUND_FLOOR if side == "buy" else ROUND_CEILING))


def _plain(number: Decimal) -> str:
    return f"{number.normalize():f}"
