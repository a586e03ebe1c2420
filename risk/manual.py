"""Orders that people and the system place. They pass the same gate as an agent's."""

from decimal import Decimal
from uuid import UUID

from accounts import audit
from accounts.access import Actor, Permission
from accounts.errors import Conflict, Invalid
from accounts.locks import trading_lock
from brokers.core.book import LONG
from brokers.core.intents import EXITS, Intent
from brokers.core.orders import OPEN, Status
from brokers.models import Book, Order, Origin, Position
from risk.admission import propose
from risk.core.gate import Verdict
from risk.decisions import void_order
from risk.dispatch import dispatch_soon, settle_cancellations


def close_position(actor: Actor, position_id: UUID, quantity: Decimal | None = None) -> None:
    """Without a quantity, all of it, in place of any exit that is still waiting to fill."""
    with trading_lock(actor.workspace_id):
        position = Position.objects.fetch(actor.workspace_id, position_id)
        actor.require(Permission.HALT)
        exits = position.book.orders.filter(
            symbol=position.symbol, status__in=OPEN, action__in=EXITS
        )
        if quantity is None:
            exits.update(cancel_requested=True)
            settle_cancellations(position.book.account)
        free = position.quantity - sum(order.quantity for order in exits)
        if quantity is not None and not 0 < quantity <= free:
            rule = f"above 0 and at most {free:f}, which is what no other order is closing"
            raise Invalid("quantity", f"Give a quantity {rule}. Leave it out to close everything.")
        _send(
            actor,
            position,
            Intent(_exit_action(position), quantity, exit_reason="manual"),
            "Reduced",
        )


def move_stop(actor: Actor, position_id: UUID, stop_loss: Decimal) -> None:
    with trading_lock(actor.workspace_id):
        position = Position.objects.fetch(actor.workspace_id, position_id)
        actor.require(Permission.HALT)
        if not 0 < stop_loss <= 1e15:
            raise Invalid("stop_loss", "A stop is a price above 0.")
        _send(actor, position, Intent("hold", stop_loss=stop_loss), "Moved the stop of")


def cancel_order(actor: Actor, order_id: UUID) -> None:
    with trading_lock(actor.workspace_id):
        order = Order.objects.fetch(actor.workspace_id, order_id)
        actor.require(Permission.HALT)
        if order.status not in OPEN:
            raise Conflict(f"The order is already {order.status}.")
        if order.status == Status.QUEUED:
            void_order(order, f"{actor.user.email} cancelled it")
        else:
            order.cancel_requested = True
            order.save(update_fields=["cancel_requested"])
        audit.record(actor, "order.cancel", f"Cancelled the order {order.client_id}")
        dispatch_soon(order.account)


def flatten_book(book: Book, exit_reason: str) -> None:
    # An exit that still rests would otherwise keep its share of the position out of this one.
    settle_cancellations(book.account)
    for position in book.positions.all():
        intent = Intent(_exit_action(position), exit_reason=exit_reason)
        propose(book, position.symbol, intent, Origin.SYSTEM)


def _exit_action(position: Position) -> str:
    return "sell" if position.direction == LONG else "cover"


def _send(actor: Actor, position: Position, intent: Intent, deed: str) -> None:
    book, by = position.book, actor.user.email
    decision = propose(
        book, position.symbol, intent._replace(reason=f"By {by}"), Origin.PERSON, by=by
    )
    if decision.verdict != Verdict.CLEARED:
        raise Conflict(f"The gate did not clear it: {decision.reason}.")
    audit.record(actor, "position.change", f"{deed} {position.symbol} for {book.name}")
    dispatch_soon(book.account)
