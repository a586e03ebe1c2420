"""What every quota's check shares."""

from datetime import date, timedelta
from uuid import UUID

from django.db import connection
from django.utils import timezone

from accounts.errors import Conflict
from accounts.plans.models import Plan
from accounts.tenancy import workspace_scope

_NO_PLAN = Plan()


class QuotaExceeded(Conflict):
    def __init__(self, plan: Plan, quota: str, use: str, remedy: str) -> None:
        super().__init__(
            f"The plan {plan} allows {quota}, and {use}. "
            f"{remedy}, or ask the operator for a larger plan."
        )


def plan_of(workspace_id: UUID) -> Plan:
    """With no plan, it is a nameless one that limits nothing."""
    with workspace_scope(workspace_id):
        return Plan.objects.filter(workspaces=workspace_id).first() or _NO_PLAN


def this_month() -> date:
    return timezone.now().date().replace(day=1)


def next_month() -> date:
    return (this_month() + timedelta(days=31)).replace(day=1)


def hold_lock(name: str) -> None:
    """Until the transaction ends, so that whoever comes next counts what it adds."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_xact_lock(hashtextextended(%s, 0))", [name])
