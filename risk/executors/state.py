"""What the gate and the runtime ask about executors, and the one place that sets their status."""

from uuid import UUID

from accounts.events import announce
from accounts.statements import select, update
from brokers.core.money import ZERO
from risk import ledger
from risk.core.gate import Verdict
from risk.executors.models import Executor, ExecutorStatus

_OUTCOMES = {
    Verdict.PENDING: ExecutorStatus.PENDING,
    Verdict.CLEARED: ExecutorStatus.ACTIVE,
    Verdict.PROPOSED: ExecutorStatus.PROPOSED,
    Verdict.VOIDED: ExecutorStatus.STOPPED,
}
_ON_THE_ACCOUNT = """
    status = 'active' AND book_id IN (SELECT id FROM brokers_book WHERE account_id = %s)
    ORDER BY created_at, number
"""


def active_in(book_id: UUID) -> list[Executor]:
    return select(Executor, "book_id = %s AND status = 'active'", book_id)


def active_on(account_id: UUID) -> list[Executor]:
    return select(Executor, _ON_THE_ACCOUNT, account_id)


def follow_verdict(executor: Executor, verdict: Verdict, reason: str) -> None:
    """The verdict on its whole plan."""
    set_status(executor, _OUTCOMES.get(verdict, ExecutorStatus.REFUSED), reason)


def set_status(executor: Executor, status: ExecutorStatus, reason: str = "") -> None:
    executor.status, executor.reason, executor.reserved = status, reason, ZERO
    if status == ExecutorStatus.ACTIVE:
        executor.started_at = executor.book.account.clock
        executor.reserved = executor.settings.commitment
    elif executor.is_finished:
        executor.ended_at = executor.book.account.clock
    update(executor, "status", "reason", "reserved", "started_at", "ended_at")
    facts = {"executor": executor.id, "status": status, "reason": reason}
    ledger.append(executor.workspace_id, "executor", **facts)
    announce(executor.workspace_id, "trading")


def why_taken(executor: Executor) -> str:
    return f"executor: {executor} is at work in {executor.symbol}. Stop it first"
