"""The tools with which a tick places and cancels orders on its own book."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from accounts.errors import Conflict, Forbidden, Invalid, NotFound
from agents.playbooks.occasions import Ticking
from agents.tools.tool import Arguments, Tool, ToolContext, withhold
from brokers.core.intents import ENTRIES, EXITS, MAX_TEXT_LENGTH, Intent
from brokers.core.money import to_decimal
from brokers.core.orders import OPEN, PROTECT
from brokers.models import Book, Origin
from risk.admission import propose
from risk.core.gate import Verdict
from risk.decisions import take_back
from risk.models import Decision

Positive = Annotated[float, Field(gt=0, le=1e15)]
_LEVELS = ("stop_loss", "take_profit")
_NUMBERS = ("quantity", "amount", "price", *_LEVELS)
_NUMBERS_OF = {
    **dict.fromkeys(ENTRIES, _NUMBERS),
    **dict.fromkeys(EXITS, ("quantity",)),
    "move_levels": _LEVELS,
}
_MEANINGS = {
    Verdict.CLEARED: "It is being sent.",
    Verdict.PENDING: "It waits for a person's approval. Do not place it again.",
    Verdict.PROPOSED: "You are advisory, so it is only recorded.",
}


class NewOrder(Arguments):
    symbol: str = Field(max_length=40)
    action: Literal["buy", "short", "sell", "cover", "move_levels"] = Field(
        description="buy and short enter. sell closes a long, and cover a short, at the market. "
        "move_levels changes a position's stop or target."
    )
    quantity: Positive | None = Field(None, description="Units. An exit without it closes all.")
    amount: Positive | None = Field(
        None, description="Money to spend, instead of a quantity. Use it to add to a position."
    )
    kind: Literal["market", "limit", "stop"] = Field("market", description="Of an entry.")
    price: Positive | None = Field(None, description="Of a limit or stop entry.")
    stop_loss: Positive | None = Field(None, description="A price.")
    take_profit: Positive | None = Field(None, description="A price.")
    reason: str = Field("", max_length=MAX_TEXT_LENGTH, description="Why. People read it.")


class Cancellation(Arguments):
    client_id: str = Field(max_length=100)


def on_own_book(
    context: ToolContext, tool: str, given: BaseModel, deed: Callable[[Book], dict[str, Any]]
) -> dict[str, Any]:
    """The one way from a tool to a book. A dry run keeps what the deed would have come to."""
    result = ticking_of(context).on_book(deed)
    return withhold(context, tool, given, result) if context.dry_run else result


def ticking_of(context: ToolContext) -> Ticking:
    if not (isinstance(context.occasion, Ticking) and context.occasion.session.trades):
        raise Forbidden("Only a tick of a strategy that trades may do that.")
    return context.occasion


def require_own_symbol(book: Book, symbol: str) -> None:
    if symbol not in book.symbols:
        raise Invalid("symbol", f"You trade {', '.join(book.symbols)}, not {symbol!a}.")


def outcome_of(decision: Decision) -> dict[str, Any]:
    return {
        "verdict": str(decision.verdict),
        "reason": decision.reason,
        "quantity": decision.quantity and float(decision.quantity),
        "meaning": _MEANINGS.get(Verdict(decision.verdict), "Nothing was placed."),
    }


def _place(context: ToolContext, given: NewOrder) -> dict[str, Any]:
    intent, source = _intent(given), ticking_of(context).source

    def place(book: Book) -> dict[str, Any]:
        require_own_symbol(book, given.symbol)
        decision = propose(book, given.symbol, intent, evidence=[source])
        order = None if context.dry_run else decision.order
        return outcome_of(decision) | ({"client_id": order.client_id} if order else {})

    return on_own_book(context, "place_order", given, place)


def _intent(given: NewOrder) -> Intent:
    values = given.model_dump(include=set(_NUMBERS), exclude_none=True)
    for name in values:
        if name not in _NUMBERS_OF[given.action]:
            raise Invalid(name, f"{given.action} takes no {name}.")
    numbers: dict[str, Any] = {name: to_decimal(value) for name, value in values.items()}
    if given.action in ENTRIES:
        if (given.quantity is None) == (given.amount is None):
            raise Invalid("quantity", "Give an entry either a quantity or an amount.")
        if (given.kind == "market") != (given.price is None):
            raise Invalid("price", "A limit or stop needs a price, and a market order has none.")
        return Intent(given.action, kind=given.kind, reason=given.reason, **numbers)
    if given.kind != "market":
        raise Invalid("kind", "To leave at a price, set a level with move_levels.")
    if given.action in EXITS:
        return Intent(given.action, reason=given.reason, **numbers)
    if not numbers:
        raise Invalid("stop_loss", "Give a stop_loss, a take_profit or both.")
    return Intent("hold", reason=given.reason, **numbers)


def _cancel(context: ToolContext, given: Cancellation) -> dict[str, Any]:
    def cancel(book: Book) -> dict[str, Any]:
        order = book.orders.filter(client_id=given.client_id).first()
        if order is None:
            raise NotFound(f"You have no order {given.client_id!a}.")
        if order.origin != Origin.AGENT or order.kind == PROTECT:
            raise Forbidden("You may cancel only the orders that you placed.")
        if order.status not in OPEN:
            raise Conflict(f"The order is already {order.status}.")
        take_back(order, "The agent cancelled it")
        return {"meaning": "It is being cancelled. It may still fill first."}

    return on_own_book(context, "cancel_order", given, cancel)


TOOLS = (
    Tool(
        "place_order",
        "Hand one order to the risk gate, and read its verdict.",
        NewOrder,
        _place,
        offered_in=("tick",),
    ),
    Tool(
        "cancel_order",
        "Cancel an open order that you placed.",
        Cancellation,
        _cancel,
        offered_in=("tick",),
    ),
)
