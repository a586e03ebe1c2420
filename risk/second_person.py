"""A workspace can require that someone else agrees before any limit is loosened."""

from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from accounts import audit
from accounts.access import Actor, Permission
from accounts.errors import Forbidden
from accounts.events import announce
from accounts.locks import trading_lock
from accounts.notifications import notify
from risk import ledger
from risk.core.loosening import loosened
from risk.models import LimitChange, SecondPersonRule


def is_required(workspace_id: UUID) -> bool:
    return bool(SecondPersonRule.objects.within(workspace_id).exists())


def require_second_person(actor: Actor, required: bool) -> None:
    """Dropping the rule is itself a loosening."""
    actor.require(Permission.SET_LIMITS)
    with trading_lock(actor.workspace_id):
        before, after = (
            {"second_person": each} for each in (is_required(actor.workspace_id), required)
        )
        if before != after and not is_held(
            actor, "rule", actor.workspace_id, "the workspace", before, after
        ):
            store_rule(actor, required)


def store_rule(actor: Actor, required: bool) -> None:
    if required:
        SecondPersonRule.objects.create(workspace_id=actor.workspace_id)
    else:
        SecondPersonRule.objects.within(actor.workspace_id).delete()
    ledger.append(actor.workspace_id, "second_person", required=required, by=actor.user.email)
    summary = f"Loosening a limit {'now needs' if required else 'no longer needs'} a second person"
    audit.record(actor, "second_person.set", summary)
    announce(actor.workspace_id, "trading")


def is_held(
    actor: Actor, scope: str, target: UUID, name: str, before: dict[str, Any], after: dict[str, Any]
) -> bool:
    """True if the whole change now waits for a second person. Call it under the trading lock.

    Any change replaces one that was waiting, which was asked against limits that no longer stand.
    """
    if before == after:
        return False
    LimitChange.objects.within(actor.workspace_id).filter(scope=scope, target=target).delete()
    loosenings = loosened(before, after) if is_required(actor.workspace_id) else []
    if loosenings:
        summary = f"For {name}, {'; '.join(loosenings)}"
        LimitChange.objects.create(
            workspace_id=actor.workspace_id,
            scope=scope,
            target=target,
            summary=summary,
            limits=after,
            requested_by=actor.user,
        )
        audit.record(actor, "limit_change.request", f"Asked a second person: {summary}")
        title = f"{actor.user.email} asks to loosen a limit"
        notify(actor.workspace_id, "approval", title, summary, "/risk")
        announce(actor.workspace_id, "trading")
    return bool(loosenings)


def waiting_changes(workspace_id: UUID) -> QuerySet[LimitChange]:
    changes = LimitChange.objects.within(workspace_id).select_related("requested_by")
    return changes.order_by("created_at")


def waiting_for(workspace_id: UUID, target: UUID) -> str | None:
    changes = LimitChange.objects.within(workspace_id).filter(target=target).exclude(scope="rule")
    summary: str | None = changes.values_list("summary", flat=True).first()
    return summary


def settle_change(actor: Actor, change_id: UUID, *, approved: bool) -> LimitChange:
    """Ends the request. The caller holds the trading lock, and applies an approved one."""
    change: LimitChange = LimitChange.objects.fetch(actor.workspace_id, change_id)
    actor.require(Permission.SET_LIMITS)
    if approved and change.requested_by_id == actor.user.id:
        raise Forbidden("You asked for this change, so someone else must approve it.")
    deed = "Approved" if approved else "Rejected"
    people = {"asked": change.requested_by.email, "by": actor.user.email}
    ledger.append(
        actor.workspace_id, "limit_change", approved=approved, change=change.summary, **people
    )
    audit.record(actor, f"limit_change.{deed.lower()}", f"{deed}: {change.summary}")
    announce(actor.workspace_id, "trading")
    change.delete()
    return change
