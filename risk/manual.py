"""Orders that people and the system place. They pass the same gate as an agent's."""

from decimal import Decimal
from typing import Any
from uuid import UUID

from django.db.models import Q

from accounts import audit
from accounts.access import Actor, Permission
from accounts.errors import Conflict, Invalid
from accounts.locks import trading_lock
from brokers import books
from brokers.core.intents import ENTRIES, EXITS, Intent
from brokers.core.money import to_decimal
from brokers.core.orders import KINDS, OPEN, PROTECT, SENT, Report, Status
from brokers.models import Book, BrokerAccount, Health, Order, Origin, Position
from risk.admission import foresee, propose
from risk.core.gate import Verdict
from risk.decisions import intent_json, reason_in_words, take_back
from risk.dispatch import dispatch_soon, settle_cancellations
from risk.executors.ending import end_executors
from risk.live import catch_up
from risk.models import Executor
from risk.real_money import require_second_factor
from risk.settlement import take_report

_AMENDABLE = ("quantity", "price", "stop_loss", "take_profit")


def place_entry(
    actor: Actor,
    account_id: UUID,
    agent: UUID,
    symbol: str,
    action: str,
    kind: str = "market",
    **numbers: float | None,
) -> Order:
    """In an agent's book, under its limits. The numbers are named as in an `Intent`."""
    with trading_lock(actor.workspace_id):
        account = BrokerAccount.objects.fetch(actor.workspace_id, account_id)
        actor.require(Permission.TRADE)
        require_second_factor(actor, pk=account.id)
        book = account.books.filter(agent_id=agent, closed=False, is_external=False).first()
        if book is None:
            raise Invalid("agent", "That agent has no book on this account. Start it here first.")
        intent = _checked_entry(action, kind, numbers)
        if symbol not in book.symbols:
            raise Invalid("symbol", f"{book.name} trades {', '.join(book.symbols)} here.")
        catch_up(account, [symbol])
        return _send(actor, book, symbol, intent, "Placed an order for")


def close_position(actor: Actor, position_id: UUID, quantity: Decimal | None = None) -> None:
    """Without a quantity, all of it, in place of any exit that is still waiting to fill."""
    with trading_lock(actor.workspace_id):
        position = _position_now(actor, position_id)
        exits = position.book.orders.filter(
            symbol=position.symbol, status__in=OPEN, action__in=EXITS
        ).exclude(kind=PROTECT)
        if quantity is None:
            # At a real broker, an exit that has been sent is about to fill.
            for order in (
                exits.all() if position.book.account.is_paper else exits.exclude(status__in=SENT)
            ):
                take_back(order, f"{actor.user.email} closed the position")
            settle_cancellations(position.book.account)
        free = position.quantity - sum(order.left for order in exits)
        if quantity is not None and not 0 < quantity <= free:
            rule = f"above 0 and at most {free:f}, which is what no other order is closing"
            raise Invalid("quantity", f"Give a quantity {rule}. Leave it out to close everything.")
        _send(
            actor,
            position.book,
            position.symbol,
            Intent(position.exit_action, quantity, exit_reason="manual"),
            "Reduced",
        )


def move_stop(actor: Actor, position_id: UUID, stop_loss: Decimal) -> None:
    with trading_lock(actor.workspace_id):
        position = _position_now(actor, position_id)
        if not 0 < stop_loss <= 1e15:
            raise Invalid("stop_loss", "A stop is a price above 0.")
        _send(
            actor,
            position.book,
            position.symbol,
            Intent("hold", stop_loss=stop_loss),
            "Moved the stop of",
        )


def cancel_order(actor: Actor, order_id: UUID) -> None:
    with trading_lock(actor.workspace_id):
        order = Order.objects.fetch(actor.workspace_id, order_id)
        actor.require(Permission.HALT)
        _require_open(order)
        take_back(order, f"{actor.user.email} cancelled it")
        audit.record(actor, "order.cancel", f"Cancelled the order {order.client_id}")
        dispatch_soon(order.account)


def amend_order(actor: Actor, order_id: UUID, **numbers: float | None) -> None:
    """Cancels a resting entry. If none of it had filled, the gate then judges the changed one."""
    with trading_lock(actor.workspace_id):
        order = Order.objects.fetch(actor.workspace_id, order_id)
        actor.require(Permission.TRADE)
        require_second_factor(actor, pk=order.account_id)
        _require_open(order)
        if not order.can_be_amended:
            raise Conflict("Only a limit or stop entry that rests, unfilled, can be amended.")
        present = {name: getattr(order, name) for name in _AMENDABLE}
        changed = present | {name: value for name, value in numbers.items() if value is not None}
        intent = _checked_entry(order.action, order.kind, changed)
        intent = intent._replace(reason=f"By {actor.user.email}")
        ruling = foresee(order.book, order.symbol, intent, Origin.PERSON, in_place_of=order)
        if ruling.verdict != Verdict.CLEARED:
            raise Conflict(f"The gate did not clear it: {reason_in_words(ruling)}.")
        order.cancel_requested, order.replacement = True, intent_json(intent)
        order.save(update_fields=["cancel_requested", "replacement", "changed_at"])
        audit.record(actor, "order.amend", f"Amended the order {order.client_id}")
        dispatch_soon(order.account)


def resolve_order(actor: Actor, order_id: UUID) -> None:
    """The person has seen that the broker lacks an unknown order. A late fill still counts."""
    with trading_lock(actor.workspace_id):
        order = Order.objects.fetch(actor.workspace_id, order_id)
        actor.require(Permission.HALT)
        if order.status != Status.UNKNOWN:
            raise Conflict(f"The order is {order.status}, not unknown.")
        cause = f"{actor.user.email} found that the broker does not have it"
        take_report(order, Report(Status.CANCELLED, cause=cause))
        audit.record(actor, "order.resolve", f"Declared that {order.client_id} never arrived")


def flatten_book(book: Book, exit_reason: str) -> None:
    if not book.account.is_paper:
        book.flattening = exit_reason
        book.save(update_fields=["flattening"])
    catch_up(book.account)
    # An exit that still rests would otherwise keep its share of the position out of this one.
    settle_cancellations(book.account)
    for position in sorted(book.positions.all(), key=lambda each: book.place_of(each.symbol)):
        intent = Intent(position.exit_action, exit_reason=exit_reason)
        propose(book, position.symbol, intent, Origin.SYSTEM)


def liquidate_ruined(account: BrokerAccount) -> list[Book]:
    """Queue the closing of each book that is short or overdrawn, and has no equity left."""
    owing = Q(positions__direction__lt=0) | Q(positions__direction__gt=0, cash__lte=0)
    at_risk = account.books.filter(owing, is_external=False).distinct()
    ruined = [book for book in at_risk if books.equity_of(book) <= 0]
    for book in ruined:
        end_executors(account.books.filter(pk=book.pk), "The book was liquidated")
        for order in book.orders.filter(status__in=OPEN).exclude(origin=Origin.SYSTEM):
            take_back(order, "The book was liquidated")
        flatten_book(book, "liquidated")
    return ruined


def _checked_entry(action: str, kind: str, numbers: dict[str, float | None]) -> Intent:
    if action not in ENTRIES:
        raise Invalid("action", "Choose buy or short. Close a position from its own row.")
    if kind not in KINDS:
        raise Invalid("kind", f"Choose one of {', '.join(KINDS)}.")
    if (kind == "market") != (numbers.get("price") is None):
        raise Invalid("price", "A limit or stop order needs a price, and a market order has none.")
    given: dict[str, Any] = {"quantity": 0} | {k: v for k, v in numbers.items() if v is not None}
    for name, value in given.items():
        if not 0 < value <= 1e15:
            raise Invalid(name, f"The {name.replace('_', ' ')} must be above 0.")
        given[name] = to_decimal(value)
    return Intent(action, kind=kind, **given)


def _require_open(order: Order) -> None:
    catch_up(order.account)
    order.refresh_from_db()
    if order.status not in OPEN:
        raise Conflict(f"The order is already {order.status}.")
    if order.account.health == Health.UNLINKED:
        raise Conflict(f"{order.account} is unlinked, so change the order at the broker.")
    if sender := Executor.objects.filter(decisions__order=order, status="active").first():
        raise Conflict(f"It is an order of {sender}, which would send it again. Stop that instead.")
    if order.kind == PROTECT:
        raise Conflict("It holds a position's stop or target. Move that, or close the position.")


def _position_now(actor: Actor, position_id: UUID) -> Position:
    position: Position = Position.objects.fetch(actor.workspace_id, position_id)
    actor.require(Permission.HALT)
    if position.book.is_external:
        raise Conflict("This position was taken at the broker, so change it there.")
    catch_up(position.book.account)
    if current := Position.objects.filter(pk=position.pk).first():
        return current
    raise Conflict("The position has just closed.")


def _send(actor: Actor, book: Book, symbol: str, intent: Intent, deed: str) -> Order:
    by = actor.user.email
    decision = propose(book, symbol, intent._replace(reason=f"By {by}"), Origin.PERSON, by=by)
    if decision.order is None:
        raise Conflict(f"The gate did not clear it: {decision.reason}.")
    audit.record(actor, "position.change", f"{deed} {symbol} for {book.name}")
    dispatch_soon(book.account)
    return decision.order
