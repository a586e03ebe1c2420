from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone

from accounts import audit
from accounts.access import Actor, Permission
from accounts.errors import Conflict, NotFound
from accounts.locks import trading_lock
from brokers.core.intents import ENTRIES
from risk.admission import admit_approved
from risk.core.gate import Ruling, Verdict
from risk.decisions import end_pending, rule
from risk.dispatch import dispatch_soon
from risk.executors.running import advance
from risk.live import catch_up
from risk.models import Decision
from risk.real_money import require_second_factor


def decisions_of(actor: Actor) -> QuerySet[Decision]:
    return Decision.objects.within(actor.workspace_id).select_related("order", "book__account")


def approve(actor: Actor, agent_id: UUID, seq: int) -> Decision:
    """It is sized and judged again now, so the result may still be a refusal."""
    with trading_lock(actor.workspace_id):
        decision = _pending(actor, agent_id, seq)
        if decision.plan or decision.action in ENTRIES:
            require_second_factor(actor, pk=decision.book.account_id)
        catch_up(decision.book.account)
        admit_approved(decision, actor.user.email)
        summary = f"Approved decision {seq} of {decision.book.name}, which was {decision.verdict}"
        audit.record(actor, "decision.approve", summary)
        if decision.plan:
            advance(decision.book.account)
        dispatch_soon(decision.book.account)
    return decision


def reject(actor: Actor, agent_id: UUID, seq: int) -> Decision:
    with trading_lock(actor.workspace_id):
        decision, by = _pending(actor, agent_id, seq), actor.user.email
        rule(decision, Ruling(Verdict.REJECTED, f"Rejected by {by}"), by=by)
        audit.record(actor, "decision.reject", f"Rejected decision {seq} of {decision.book.name}")
    return decision


def expire_approvals(workspace_id: UUID) -> None:
    with trading_lock(workspace_id):
        overdue = Decision.objects.within(workspace_id).filter(expires_at__lte=timezone.now())
        end_pending(overdue, Ruling(Verdict.EXPIRED, "Nobody approved it in time"))


def _pending(actor: Actor, agent_id: UUID, seq: int) -> Decision:
    decision = decisions_of(actor).filter(agent_id=agent_id, seq=seq).first()
    if decision is None:
        raise NotFound("This agent has no such decision.")
    actor.require(Permission.APPROVE)
    if decision.verdict != Verdict.PENDING:
        raise Conflict(f"The decision is {decision.verdict}, not pending.")
    if decision.expires_at is None or decision.expires_at <= timezone.now():
        raise Conflict("The decision has expired.")
    return decision
