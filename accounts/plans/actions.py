"""What staff do with plans. A workspace that is affected sees it in its own activity log too."""

from collections.abc import Mapping
from typing import Any
from uuid import UUID

from django.core.exceptions import ValidationError
from django.db import transaction

from accounts.access import require_staff
from accounts.errors import Conflict, Invalid, NotFound
from accounts.models import AuditEntry, User, Workspace
from accounts.plans.models import QUOTAS, Plan, PlanChange
from accounts.plans.quotas import hold_lock
from accounts.tenancy import Crossing, across_workspaces, workspace_scope
from accounts.text import checked_name


def plan_with(plan_id: int) -> Plan:
    if (plan := Plan.objects.filter(pk=plan_id).first()) is None:
        raise NotFound("There is no such plan.")
    return plan


@transaction.atomic
def save_plan(staff: User, plan_id: int | None, **fields: Any) -> Plan:
    """Without an id it is a new plan. What is left out stays as it was."""
    _begin(staff)
    plan = Plan() if plan_id is None else plan_with(plan_id)
    before = _terms(plan)
    for name, value in fields.items():
        setattr(plan, name, value)
    plan.name = checked_name("name", plan.name)
    try:
        plan.full_clean(validate_constraints=False)
    except ValidationError as error:
        field, causes = next(iter(error.message_dict.items()))
        raise Invalid(field, causes[0]) from None
    if plan.is_default:
        Plan.objects.filter(is_default=True).exclude(pk=plan.pk).update(is_default=False)
    plan.save()
    after = _terms(plan)
    if plan_id is None:
        terms = "; ".join(f"{name}: {value}" for name, value in after.items())
        PlanChange.objects.create(user=staff, summary=f"Created a plan ({terms})")
    elif changes := _changes(before, after):
        summary = f"Changed the plan {plan} ({changes})"
        PlanChange.objects.create(user=staff, summary=summary)
        for workspace_id in _workspaces_on(plan):
            _tell(staff, workspace_id, "plan.change", summary)
    return plan


@transaction.atomic
def delete_plan(staff: User, plan_id: int) -> None:
    _begin(staff)
    plan = plan_with(plan_id)
    if _workspaces_on(plan):
        raise Conflict(f"Workspaces are on the plan {plan}. Move them to another first.")
    PlanChange.objects.create(user=staff, summary=f"Deleted the plan {plan}")
    plan.delete()


@transaction.atomic
def assign_plan(staff: User, workspace_id: UUID, plan_id: int | None) -> None:
    """Whatever the workspace has beyond the new quotas stays, and goes on running."""
    _begin(staff)
    plan = None if plan_id is None else plan_with(plan_id)
    with workspace_scope(workspace_id):
        rows = Workspace.objects.select_for_update(no_key=True)
        if (workspace := rows.filter(pk=workspace_id, closed_at=None).first()) is None:
            raise NotFound("There is no such workspace, or it was closed.")
        if workspace.plan_id == plan_id:
            return
        workspace.plan = plan
        workspace.save(update_fields=["plan"])
    where = f"on the plan {plan}" if plan else "on no plan"
    PlanChange.objects.create(user=staff, summary=f"Put {workspace} ({workspace_id}) {where}")
    _tell(staff, workspace_id, "plan.assign", f"Put the workspace {where}")


def _begin(staff: User) -> None:
    require_staff(staff)
    hold_lock("plans")


def _terms(plan: Plan) -> dict[str, str]:
    terms = {"name": plan.name}
    for name, label in QUOTAS.items():
        value, places = getattr(plan, name), 2 if name == "model_spend" else 0
        terms[label] = "no limit" if value is None else f"{value:,.{places}f}"
    return terms | {"default": "yes" if plan.is_default else "no"}


def _changes(before: Mapping[str, str], after: Mapping[str, str]) -> str:
    changed = (name for name in after if before[name] != after[name])
    return "; ".join(f"{name}: from {before[name]} to {after[name]}" for name in changed)


def _workspaces_on(plan: Plan) -> list[UUID]:
    with across_workspaces(Crossing.OVERSIGHT):
        return list(Workspace.objects.filter(plan=plan).values_list("id", flat=True))


def _tell(staff: User, workspace_id: UUID, action: str, summary: str) -> None:
    with workspace_scope(workspace_id):
        AuditEntry.objects.create(
            workspace_id=workspace_id, user=staff, action=action, summary=summary
        )
