"""The one way to an order: size it, judge it, and record both, under the trading lock."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any

from django.utils import timezone

from accounts.locks import trading_lock
from accounts.statements import run
from brokers import books
from brokers.core.intents import ENTRIES, EXITS, Intent
from brokers.core.orders import OPEN, Status
from brokers.models import Book, Order, Origin
from market.feeds.calendars import MINUTE
from risk import ledger
from risk.breakers import with_guard
from risk.cases import Hearing
from risk.core.gate import Ruling, Verdict, judge
from risk.decisions import create_order, end_pending, intent_json, move_order, rule, take_back
from risk.executors.models import ExecutorStatus
from risk.models import Decision, Executor

APPROVAL_LIFETIME = timedelta(minutes=15)


def propose(
    book: Book,
    symbol: str,
    intent: Intent,
    origin: Origin = Origin.AGENT,
    *,
    time: datetime | None = None,
    evidence: Sequence[dict[str, Any]] = (),
    by: str = "",
    foregone: Ruling | None = None,
    approved: bool = False,
    executor: Executor | None = None,
    slot: str = "",
    mid_bar: bool = False,
) -> Decision:
    """With `foregone`, the signal is only recorded with that ruling, and makes no order.

    A decision made `mid_bar` may know this minute's prices, so on paper it waits for the next.
    """
    with trading_lock(book.workspace_id):
        book = _fresh(book)
        [(last,)] = run("SELECT max(seq) FROM risk_decision WHERE agent_id = %s", book.agent_id)
        facts = {
            "agent_id": book.agent_id,
            "seq": (last or 0) + 1,
            "origin": origin,
            "time": time or book.account.clock,
            "symbol": symbol,
            "intent": intent_json(intent),
            "reasoning": intent.reason or intent.exit_reason,
            "evidence": list(evidence),
        }
        decision = Decision(
            workspace_id=book.workspace_id, book=book, action=intent.action, **facts
        )
        if executor:
            decision.executor, decision.slot = executor, slot
            facts |= {"executor": executor.id, "slot": slot}
        ledger.append(book.workspace_id, "decision", decision=decision.id, book=book.id, **facts)
        if foregone:
            rule(decision, foregone)
        else:
            _admit(decision, _autonomy(book, origin, approved=approved), by, mid_bar=mid_bar)
    return decision


def propose_again(order: Order, quantity: Decimal, cause: str) -> None:
    """An exit that was cleared, and ended with no fault of its own, is still wanted."""
    if Decision.objects.filter(order=order, executor__status=ExecutorStatus.ACTIVE).exists():
        return  # It sees the order end, and sends another itself.
    intent = Intent(order.action, quantity, exit_reason=order.reason, reason=cause)
    propose(order.book, order.symbol, intent, Origin(order.origin), approved=True)


def admit_approved(decision: Decision, by: str) -> None:
    decision.book = _fresh(decision.book)
    _admit(decision, "approved", by)


def admit_protection(book: Book, symbol: str, intent: Intent) -> None:
    """A stop's upkeep is judged like any exit. Nobody decided it, so only the ledger has it."""
    decision = _unrecorded(book, symbol, intent, Origin.SYSTEM)
    hearing = Hearing(decision, Origin.SYSTEM.value)
    ruling = judge(hearing.case)
    if ruling.verdict == Verdict.CLEARED:
        order = _make_order(decision, hearing, None, hurried=False)
        facts = {"order": order.id, "verdict": ruling.verdict, "case": hearing.case.to_json()}
        ledger.append(book.workspace_id, "protection", **facts)


def foresee(
    book: Book, symbol: str, intent: Intent, origin: Origin, in_place_of: Order | None = None
) -> Ruling:
    """What the gate would say now to a person or the system. Nothing is recorded."""
    decision = _unrecorded(book, symbol, intent, origin)
    return judge(Hearing(decision, origin.value, again=in_place_of).case)


def foresee_for(executor: Executor, intent: Intent, slot: str = "") -> Ruling:
    """The same for an executor's order or, with no slot, for its whole plan."""
    decision = _unrecorded(executor.book, executor.symbol, intent, Origin.AGENT)
    decision.executor, decision.slot = executor, slot
    autonomy = _autonomy(decision.book, Origin.AGENT, approved=bool(slot))
    return judge(Hearing(decision, autonomy).case)


def admit_at_the_open(order: Order) -> bool:
    """An order that waited is sized and judged again, and then queued (True) or voided."""
    decision = Decision.objects.get(order=order)
    book = decision.book = _fresh(order.book)
    # Under approval it would not be waiting unless a person had approved it.
    hearing = Hearing(decision, _autonomy(book, order.origin, approved=True), again=order)
    ruling = judge(hearing.case)
    decision.quantity = hearing.plan.quantity or None
    if ruling.verdict == Verdict.CLEARED:
        if order.is_unsized:
            order.time = book.account.clock  # It counts against the hour's orders from now.
        for name, value in hearing.size.items():
            setattr(order, name, value)
        order.at_once = True
        order.save()
        move_order(order, Status.QUEUED)
    else:
        move_order(order, Status.VOIDED, "The gate did not clear it when its turn came")
    rule(decision, ruling, hearing.case)
    return ruling.verdict == Verdict.CLEARED


def _autonomy(book: Book, origin: str, *, approved: bool) -> str:
    autonomy = book.guard.autonomy if origin == Origin.AGENT else str(origin)
    return "approved" if approved and autonomy == "approval" else autonomy


def _admit(decision: Decision, autonomy: str, by: str, *, mid_bar: bool = False) -> None:
    """Judge it at the present price and state. If it clears, its order is made."""
    book, hearing = decision.book, Hearing(decision, autonomy)
    intent, opens = hearing.intent, hearing.waits_until
    if mid_bar and book.account.is_paper and book.account.feed:
        opens = opens or book.account.clock + MINUTE
    if intent.action in EXITS and hearing.plan.idle == "no_position" and not hearing.worker:
        _drop_unfilled_entry(decision)
    ruling = judge(hearing.case)
    decision.quantity = hearing.plan.quantity or None
    if ruling.verdict == Verdict.PENDING:
        now = timezone.now()
        decision.expires_at = max(now, opens or now) + APPROVAL_LIFETIME
    elif ruling.verdict == Verdict.CLEARED and decision.slot:
        decision.order = _make_order(decision, hearing, opens, hurried=False)
    elif ruling.verdict == Verdict.CLEARED and not decision.plan:
        # What a person sends must not wait for a replay's clock, which may be standing still.
        hurried = autonomy != "full_auto" or (
            book.terms.fill == "close" and intent.action != "hold"
        )
        if hearing.unsized:
            hurried = not opens and (hurried or not book.account.is_paper)
            ruling = ruling._replace(reason="It is sized and judged again when its turn comes")
        decision.order = _make_order(decision, hearing, opens, hurried=hurried)
    rule(decision, ruling, hearing.case, by)


def _make_order(
    decision: Decision, hearing: Hearing, opens: datetime | None, *, hurried: bool
) -> Order:
    book, intent = decision.book, hearing.intent
    kind = intent.kind or "market"
    return create_order(
        workspace_id=book.workspace_id,
        account=book.account,
        book=book,
        # Brokers bound its length, and some orders need a suffix.
        client_id=f"th-{decision.id.hex[:24]}",
        origin=decision.origin,
        symbol=decision.symbol,
        action=intent.action,
        kind=kind,
        price=intent.price,
        stop_loss=intent.stop_loss,
        take_profit=intent.take_profit,
        at_once=hurried and kind == "market",
        reason=intent.reason if intent.action in ENTRIES else intent.exit_reason,
        time=opens or book.account.clock,
        status=Status.WAITING if opens or hearing.unsized else Status.QUEUED,
        **hearing.size,
    )


def _drop_unfilled_entry(exit: Decision) -> None:
    """The agent has changed its mind about an entry that has not filled."""
    if exit.origin != Origin.AGENT or exit.plan:
        return
    cause = "The agent has since signalled an exit"
    entry = {"symbol": exit.symbol, "action": "buy" if exit.action == "sell" else "short"}
    end_pending(Decision.objects.filter(book=exit.book, **entry), Ruling(Verdict.EXPIRED, cause))
    for order in exit.book.orders.filter(status__in=OPEN, origin=Origin.AGENT, **entry):
        take_back(order, cause, Verdict.EXPIRED)


def _fresh(book: Book) -> Book:
    return with_guard(books.fresh_book(book.pk))


def _unrecorded(book: Book, symbol: str, intent: Intent, origin: Origin) -> Decision:
    return Decision(book=_fresh(book), symbol=symbol, intent=intent_json(intent), origin=origin)
