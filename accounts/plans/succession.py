"""A user's next workspace goes on from their last, so that closing or leaving one gains nothing."""

from collections.abc import Callable
from typing import Any, NamedTuple
from uuid import UUID

from accounts.models import AuditEntry, User
from accounts.plans.models import Plan
from accounts.plans.quotas import plan_of, this_month
from accounts.tenancy import Crossing, across_workspaces


class Meter(NamedTuple):
    """Something that is counted by the month. Its reading is JSON."""

    read: Callable[[UUID], Any]
    carry_in: Callable[[UUID, Any], None]


# Higher apps add theirs. The names are stored.
meters: dict[str, Meter] = {}


def standing_of(workspace_id: UUID) -> dict[str, Any]:
    """The audit entry of a closing keeps it, since the rows that it sums are erased."""
    used = {name: meter.read(workspace_id) for name, meter in meters.items()}
    return {"plan": plan_of(workspace_id).pk, "month": str(this_month()), "used": used}


def inheritance_of(user: User) -> tuple[Plan | None, dict[str, Any]]:
    """The plan of the user's next workspace, and the meters' readings that it starts with."""
    default = Plan.objects.filter(is_default=True).first()
    with across_workspaces(Crossing.OWN_MEMBERSHIPS):
        made = AuditEntry.objects.filter(user=user, action="workspace.create").order_by("id")
        if (last := made.values_list("workspace_id", flat=True).last()) is None:
            return default, {}
        closing = AuditEntry.objects.within(last).filter(action="workspace.close").first()
    standing = closing.details if closing else standing_of(last)
    former = Plan.objects.filter(pk=standing["plan"]).first()
    # An open workspace keeps its plan, and leaving it must not make two of a generous one.
    plan = (former or default) if closing else (default or former)
    return plan, standing["used"] if standing["month"] == str(this_month()) else {}


def carry_in(workspace_id: UUID, used: dict[str, Any]) -> None:
    for name, reading in used.items():
        meters[name].carry_in(workspace_id, reading)
