"""The only code that changes a verdict or an order's status, so each change reaches the ledger."""

import logging
from decimal import Decimal
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from accounts.events import announce
from accounts.statements import insert, save, update
from brokers.core.events import Fill, Refusal, callback_for
from brokers.core.intents import NUMBER_KEYS, Intent
from brokers.core.orders import PROTECT, TRANSITIONS, UNSENT, Status
from brokers.core.simulator import IGNORED, REFUSED
from brokers.models import Book, Order
from market.core.times import from_datetime
from risk import ledger
from risk.core.gate import Case, Ruling, Verdict
from risk.executors.state import follow_verdict
from risk.models import Decision, Notice

logger = logging.getLogger(__name__)

_NUMBERS = (*NUMBER_KEYS, "amount", "price")
_UNHEEDED = (Verdict.REFUSED, Verdict.HALTED, Verdict.REJECTED, Verdict.EXPIRED, Verdict.VOIDED)


def intent_json(intent: Intent) -> dict[str, str]:
    return {key: str(value) for key, value in intent._asdict().items() if value not in (None, "")}


def intent_from(stored: dict[str, str]) -> Intent:
    values: dict[str, Any] = {k: Decimal(v) if k in _NUMBERS else v for k, v in stored.items()}
    return Intent(**values)


def reason_in_words(ruling: Ruling) -> str:
    return "" if ruling.reason == "hold" else IGNORED.get(ruling.reason, ruling.reason)


def rule(decision: Decision, ruling: Ruling, case: Case | None = None, by: str = "") -> None:
    reason = reason_in_words(ruling)
    decision.verdict, decision.reason = ruling.verdict, reason
    save(decision, "verdict", "reason", "quantity", "expires_at", "order")
    ledger.append(
        decision.workspace_id,
        "verdict",
        decision=decision.id,
        verdict=decision.verdict,
        reason=reason,
        case=case and case.to_json(),
        by=by,
    )
    _log(
        f"Decision {decision.seq}, to {decision.action} {decision.symbol}, is {decision.verdict}",
        workspace_id=decision.workspace_id,
        agent_id=decision.agent_id,
        decision_id=decision.id,
        order_id=decision.order_id,
    )
    if decision.plan:
        follow_verdict(decision.plan, ruling.verdict, reason)
    had_no_room = ruling.verdict == Verdict.HELD and ruling.reason in REFUSED
    if (had_no_room or ruling.verdict in _UNHEEDED) and decision.origin == "agent":
        time = from_datetime(decision.book.account.clock)
        code = ruling.reason if had_no_room else ruling.verdict
        tell(decision.book, Refusal(time, decision.symbol, decision.action, code, reason))
    announce(decision.workspace_id, "trading")


def end_pending(decisions: QuerySet[Decision], ruling: Ruling, by: str = "") -> None:
    for decision in decisions.filter(verdict=Verdict.PENDING).order_by("created_at"):
        rule(decision, ruling, by=by)


def create_order(**fields: Any) -> Order:
    order = insert(Order(**fields))
    terms = {name: value for name, value in order.as_request()._asdict().items() if name != "terms"}
    ledger.append(order.workspace_id, "order", order=order.id, status=order.status, **terms)
    return order


def move_order(order: Order, status: Status, cause: str = "") -> bool:
    """False if its present status cannot lead to this one, as when a report comes late."""
    if status not in TRANSITIONS[order.status]:
        return False
    order.status, order.cause = status, IGNORED.get(cause, cause)
    if status == Status.SENDING:
        order.sent_at = timezone.now()
    update(order, "status", "cause", "sent_at", "changed_at")
    ledger.append(order.workspace_id, "order", order=order.id, status=status, cause=cause)
    _log(f"Order {order.client_id} is {status}", workspace_id=order.workspace_id, order_id=order.id)
    announce(order.workspace_id, "trading")
    return True


def void_order(order: Order, cause: str, verdict: Verdict = Verdict.VOIDED) -> None:
    if move_order(order, Status.VOIDED, cause) and order.kind != PROTECT:
        rule(Decision.objects.get(order=order), Ruling(verdict, cause))


def take_back(order: Order, cause: str, verdict: Verdict = Verdict.VOIDED) -> None:
    """Void it, or if it has gone out, leave word for the dispatcher to cancel it."""
    if order.status in UNSENT:
        void_order(order, cause, verdict)
    else:
        order.cancel_requested, order.replacement = True, None
        order.save(update_fields=["cancel_requested", "replacement", "changed_at"])


def tell(book: Book, event: Fill | Refusal) -> None:
    method, argument = callback_for(event)
    insert(Notice(workspace_id=book.workspace_id, book=book, method=method, argument=argument))


def _log(message: str, **ids: object) -> None:
    """Once it is true: a dry run's decisions are rolled back."""
    if logger.isEnabledFor(logging.INFO):
        transaction.on_commit(lambda: logger.info(message, extra=ids))
