"""What a workspace uses of each quota, for its page, REST and the admin console."""

from dataclasses import dataclass, field
from datetime import date
from uuid import UUID

from django.conf import settings

from accounts.plans.models import QUOTAS
from accounts.plans.quotas import next_month, plan_of
from accounts.plans.storage import MEGABYTE, storage_of
from agents.llm.spending import month_start, operators_model_spend, workspace_spend
from agents.models import Agent
from backtests.models import Backtest, BacktestStatus
from backtests.quota import cpu_seconds_of
from backtests.turns.kinds import SCREEN, live_turns


@dataclass(frozen=True)
class Use:
    used: float
    limit: float | None
    details: dict[str, float] = field(default_factory=dict)

    @property
    def is_full(self) -> bool:
        return self.limit is not None and self.used >= self.limit


@dataclass(frozen=True)
class Usage:
    plan: str | None
    resets_on: date
    agents: Use
    concurrent_backtests: Use
    cpu_minutes: Use
    storage_mb: Use
    model_spend: Use
    kept_days: dict[str, int | None]

    @property
    def labelled(self) -> list[tuple[str, Use]]:
        return [(label, getattr(self, name)) for name, label in QUOTAS.items()]


def usage_of(workspace_id: UUID) -> Usage:
    """Call it in the workspace's scope."""
    plan = plan_of(workspace_id)
    running = live_turns().filter(workspace=workspace_id).exclude(kind=SCREEN).count()
    queued = Backtest.objects.within(workspace_id).filter(status=BacktestStatus.QUEUED).count()
    seconds = cpu_seconds_of(workspace_id)
    minutes = {f"{k}s": seconds.get(k, 0) / 60 for k in ("backtest", "optimisation", "cycle")}
    megabytes = {part: size / MEGABYTE for part, size in storage_of(workspace_id).items()}
    spent = operators_model_spend(workspace_id).cost
    own = workspace_spend(workspace_id, month_start()).cost - spent
    budget = None if plan.model_spend is None else float(plan.model_spend)
    return Usage(
        plan=plan.name or None,
        resets_on=next_month(),
        agents=Use(Agent.objects.within(workspace_id).count(), plan.agents),
        concurrent_backtests=Use(running, plan.concurrent_backtests, {"queued": queued}),
        cpu_minutes=Use(sum(minutes.values()), plan.cpu_minutes, minutes),
        storage_mb=Use(sum(megabytes.values()), plan.storage_mb, megabytes),
        model_spend=Use(float(spent), budget, {"own_models": float(own)}),
        kept_days={period: days or None for period, days in settings.KEPT_DAYS.items()},
    )
