"""The month's CPU time, and what any backtest, optimisation or cycle needs in order to start."""

from uuid import UUID

from django.db import connection

from accounts.plans.quotas import QuotaExceeded, next_month, plan_of, this_month
from accounts.plans.storage import require_storage
from accounts.tenancy import workspace_scope
from backtests.turns.models import CpuUse

_ADD = """
    INSERT INTO backtests_cpuuse (workspace_id, month, kind, seconds) VALUES (%s, %s, %s, %s)
    ON CONFLICT (workspace_id, month, kind)
    DO UPDATE SET seconds = backtests_cpuuse.seconds + excluded.seconds
"""


def require_quota(workspace_id: UUID) -> None:
    require_cpu_time(workspace_id)
    require_storage(workspace_id)


def require_cpu_time(workspace_id: UUID) -> None:
    plan = plan_of(workspace_id)
    if plan.cpu_minutes is None:
        return
    if (minutes := sum(cpu_seconds_of(workspace_id).values()) / 60) >= plan.cpu_minutes:
        raise QuotaExceeded(
            plan,
            f"{plan.cpu_minutes:,} minute{'s' * (plan.cpu_minutes != 1)} of CPU time a month",
            f"this workspace has used {minutes:,.1f}",
            f"Wait until {next_month()} (UTC)",
        )


def cpu_seconds_of(workspace_id: UUID) -> dict[str, float]:
    """This month's, by kind of job."""
    with workspace_scope(workspace_id):
        rows = CpuUse.objects.within(workspace_id).filter(month=this_month())
        return dict(rows.values_list("kind", "seconds"))


def add_cpu_seconds(workspace_id: UUID, kind: str, seconds: float) -> None:
    with workspace_scope(workspace_id), connection.cursor() as cursor:
        cursor.execute(_ADD, [workspace_id, this_month(), kind, seconds])


def carry_in_cpu_seconds(workspace_id: UUID, by_kind: dict[str, float]) -> None:
    for kind, seconds in by_kind.items():
        add_cpu_seconds(workspace_id, kind, seconds)
