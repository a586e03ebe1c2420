"""The one way to an order: size it, judge it, and record both, under the trading lock."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from django.db.models import Max
from django.utils import timezone

from accounts.locks import trading_lock
from brokers import books
from brokers.core.intents import ENTRIES, EXITS, Intent
from brokers.core.money import ZERO
from brokers.core.orders import OPEN, Status
from brokers.models import Book, BrokerAccount, Origin
from risk import ledger
from risk.consent import has_consented
from risk.core.gate import Case, Check, Ruling, Verdict, judge
from risk.core.planning import Plan, plan_order
from risk.decisions import create_order, intent_from, intent_json, rule
from risk.halt_state import halt_covering
from risk.limits import wider_envelopes
from risk.models import Decision
from risk.usage import accounts_usage, book_usage

APPROVAL_LIFETIME = timedelta(minutes=15)


def propose(
    book: Book,
    symbol: str,
    intent: Intent,
    origin: Origin = Origin.AGENT,
    *,
    evidence: Sequence[dict[str, Any]] = (),
    by: str = "",
    too_late: str = "",
) -> Decision:
    """With `too_late`, the signal is recorded as expired for that reason, and not judged."""
    with trading_lock(book.workspace_id):
        book = _fresh(book)
        earlier = Decision.objects.filter(agent_id=book.agent_id).aggregate(last=Max("seq"))
        facts = {
            "agent_id": book.agent_id,
            "seq": (earlier["last"] or 0) + 1,
            "origin": origin,
            "time": book.account.clock,
            "symbol": symbol,
            "intent": intent_json(intent),
            "reasoning": intent.reason or intent.exit_reason,
            "evidence": list(evidence),
        }
        decision = Decision(
            workspace_id=book.workspace_id, book=book, action=intent.action, **facts
        )
        ledger.append(book.workspace_id, "decision", decision=decision.id, book=book.id, **facts)
        if too_late:
            rule(decision, Ruling(Verdict.EXPIRED, too_late))
        else:
            admit(decision, book.guard.autonomy if origin == Origin.AGENT else origin.value, by)
    return decision


def admit(decision: Decision, autonomy: str, by: str = "") -> None:
    """Judge it at the present price and state. If it clears, its order is queued."""
    book = decision.book = _fresh(decision.book)
    intent = intent_from(decision.intent)
    plan, unknown = _plan(book, decision.symbol, intent)
    case = Case(
        decision.symbol,
        intent.action,
        plan.quantity,
        plan.notional,
        plan.adds_risk,
        autonomy,
        checks=_checks(book, decision.symbol) if plan.adds_risk else (),
        idle=plan.idle,
        halt=halt_covering(book.workspace_id, book.account_id, book.agent_id),
        breaker=book.guard.breaker,
        consented=has_consented(book.workspace_id, book.guard.armed_by_id),
        unknown=unknown,
    )
    ruling = judge(case)
    decision.quantity = plan.quantity or None
    if ruling.verdict == Verdict.PENDING:
        decision.expires_at = timezone.now() + APPROVAL_LIFETIME
    elif ruling.verdict == Verdict.CLEARED:
        decision.order = create_order(
            workspace_id=book.workspace_id,
            account=book.account,
            book=book,
            client_id=f"th-{decision.id.hex}",
            origin=decision.origin,
            symbol=decision.symbol,
            action=intent.action,
            quantity=plan.quantity,
            by_amount=plan.by_amount,
            amount=plan.amount,
            notional=plan.notional,
            stop_loss=intent.stop_loss,
            take_profit=intent.take_profit,
            # What a person sends must not wait for a replay's clock, which may be standing still.
            at_once=autonomy != "full_auto" or book.terms.fill == "close",
            reason=intent.reason if intent.action in ENTRIES else intent.exit_reason,
            time=book.account.clock,
            status=Status.QUEUED,
        )
    rule(decision, ruling, case, by)


def _fresh(book: Book) -> Book:
    fresh: Book = Book.objects.select_related("account", "guard").get(pk=book.pk)
    return fresh


def _plan(book: Book, symbol: str, intent: Intent) -> tuple[Plan, str]:
    """The plan, and anything that the gate would need to know and cannot."""
    marks = books.marks_of(book.account)
    if symbol not in marks and intent.action in ENTRIES:
        return Plan(adds_risk=True), f"price: {symbol} has none yet"
    orders = list(book.account.orders.filter(status__in=OPEN))
    own = [order for order in orders if order.book_id == book.id]
    plan = plan_order(
        intent,
        symbol,
        books.load(book),
        marks,
        book.terms,
        being_entered={order.symbol for order in own if order.action in ENTRIES},
        being_exited=sum(
            (o.quantity for o in own if o.symbol == symbol and o.action in EXITS), ZERO
        ),
    )
    in_doubt = any(order.status == Status.UNKNOWN and order.symbol == symbol for order in orders)
    return plan, f"unknown_order: an order for {symbol} is unaccounted for" if in_doubt else ""


def _checks(book: Book, symbol: str) -> tuple[Check, ...]:
    """A wider envelope binds each book alone, and all of them together."""
    now = book.account.clock
    own = book_usage(book, now, symbol)
    checks = [Check("agent", book.guard.envelope, own)]
    for whose, envelope in wider_envelopes(book.workspace_id, book.account_id).items():
        everywhere = BrokerAccount.objects.within(book.workspace_id)
        total = accounts_usage([book.account] if whose == "account" else everywhere, now, symbol)
        checks += [Check(whose, envelope, total), Check(whose, envelope, own)]
    return tuple(checks)
