"""Starts the cycles and journals that are due, and rescues those of a dead worker."""

import logging
from collections.abc import Iterator
from datetime import timedelta
from uuid import UUID

import numpy as np
from django.db import transaction
from django.db.models import F, Max, Q
from django.db.models.functions import Now
from django.utils import timezone

from accounts.errors import Conflict, Invalid
from accounts.events import enqueue
from accounts.models import Membership
from accounts.notifications import notify
from accounts.tenancy import Crossing, across_workspaces, workspace_scope
from agents.tools.acting import acting_for
from backtests.deployment.bars import bars_of
from backtests.evolution import experience, journal
from backtests.evolution.actions import AT_ONCE, end_cycle, start_cycle, wake_worker
from backtests.evolution.models import Cycle, Evolution
from backtests.models import UNFINISHED, BacktestStatus
from backtests.sweep import LOST_MESSAGE, SILENT_WORKER
from market.core.series import Series
from market.core.times import MICROSECONDS_PER_DAY
from risk.core.watch import Watch
from risk.models import Guard

logger = logging.getLogger(__name__)

LEAST_TRADING_DAYS = 7
# By the wall clock, between cycles that start by themselves.
REST = timedelta(hours=1)
_MOST_DEATHS = 3


def rescue() -> None:
    silent = Q(status=BacktestStatus.RUNNING, heartbeat_at__lt=Now() - SILENT_WORKER)
    lost = Q(status=BacktestStatus.QUEUED, heartbeat_at__lt=Now() - LOST_MESSAGE)
    with across_workspaces(Crossing.SCHEDULER):
        overdue = list(Cycle.objects.filter(silent | lost).values_list("workspace_id", "id"))
    for workspace_id, cycle_id in overdue:
        with workspace_scope(workspace_id):
            row = Cycle.objects.select_for_update(skip_locked=True).filter(pk=cycle_id)
            if (cycle := row.filter(silent | lost).first()) is None:
                continue
            if cycle.deaths >= _MOST_DEATHS:
                end_cycle(cycle, BacktestStatus.FAILED, "Its worker kept stopping at one step.")
            else:
                row.filter(silent).update(status=BacktestStatus.QUEUED, deaths=F("deaths") + 1)
                wake_worker(cycle)


def watch() -> None:
    with across_workspaces(Crossing.SCHEDULER):
        watched = list(Evolution.objects.filter(is_watched=True).values_list("workspace_id", "id"))
    for workspace_id, key in watched:
        try:
            with workspace_scope(workspace_id):
                if evolution := Evolution.objects.filter(pk=key).select_related("agent").first():
                    _keep_journal(evolution)
                    _start_if_due(evolution)
        except Exception:
            logger.exception("Could not look at the evolution %s", key)


def _keep_journal(evolution: Evolution) -> None:
    now = timezone.now()
    is_allowed = evolution.config.journal and (evolution.journal_due_at or now) <= now
    if is_allowed and journal.day_due(evolution.agent):
        Evolution.objects.filter(pk=evolution.pk).update(journal_due_at=now + journal.PAUSE)
        enqueue("backtests.write_journal", evolution.workspace_id, evolution.agent_id)


def _start_if_due(evolution: Evolution) -> None:
    agent, now = evolution.agent, timezone.now()
    under_way = Cycle.objects.within(agent.workspace_id).filter(status__in=UNFINISHED)
    recent = agent.cycles.exclude(trigger="demand").filter(created_at__gt=now - REST)
    if recent.exists() or under_way.filter(agent=agent).exists() or under_way.count() >= AT_ONCE:
        return
    warnings = set(_warnings(evolution))
    trigger, backtest_id = _finished_run(evolution)
    if warnings.difference(evolution.warnings):
        trigger, backtest_id = "warning", None
    elif not trigger and _is_scheduled(evolution):
        trigger = "schedule"
    if trigger:
        members = Membership.objects.within(agent.workspace_id)
        try:
            if (actor := acting_for(members.filter(user__in=[evolution.set_by_id]))) is None:
                raise Conflict("Whoever set its evolution may no longer trade. Save it again.")
            with transaction.atomic():
                start_cycle(actor, agent.id, backtest_id, trigger)
        except (Conflict, Invalid) as refusal:
            title, link = f"A cycle of {agent.name} could not start", f"/agent-studio/{agent.id}"
            key = f"no-cycle-{agent.id}-{now.date()}"
            notify(agent.workspace_id, "evolution", title, str(refusal), f"{link}/evolution", key)
    Evolution.objects.filter(pk=evolution.pk).update(looked_at=now, warnings=sorted(warnings))


def _warnings(evolution: Evolution) -> Iterator[str]:
    config, agent = evolution.config, evolution.agent
    guards = Guard.objects.filter(book__agent_id=agent.id, book__account__in=agent.accounts.all())
    for book_id, stored in guards.values_list("book", "watch"):
        watch = Watch.from_json(stored)
        fall = 1 - watch.equity / watch.peak if watch.peak > 0 else 0
        if config.on_drawdown and fall >= config.on_drawdown:
            yield f"drawdown {book_id}"
        if config.on_loss_streak and watch.consecutive_losses >= config.on_loss_streak:
            yield f"loss streak {book_id}"


def _is_scheduled(evolution: Evolution) -> bool:
    """By the agent's own clock, so that a replay's days count, and idle days do not."""
    agent, days = evolution.agent, evolution.config.interval_days
    if days is None:
        return False
    since, latest = experience.span_of(agent)
    if since is None or latest is None:
        return False
    own = agent.cycles.filter(backtest_id=None, seen_to__range=(since, latest))
    since = own.aggregate(at=Max("seen_to"))["at"] or since
    return latest - since >= timedelta(days=days)


def _finished_run(evolution: Evolution) -> tuple[str, UUID | None]:
    agent, since = evolution.agent, evolution.looked_at
    if not evolution.config.after_run:
        return "", None
    # One that was restarted, as a promotion does, has not finished.
    if not agent.runs.filter(ended_at=None).exists():
        ended = agent.runs.filter(ended_at__gt=since)
        if any(_trading_days(bars_of(run)) >= LEAST_TRADING_DAYS for run in ended):
            return "run", None
    done = experience.policy_backtests(agent).filter(finished_at__gt=since)
    for backtest in done.order_by("-finished_at")[:5]:
        if _trading_days(backtest.load_series()) >= LEAST_TRADING_DAYS:
            return "run", backtest.id
    return "", None


def _trading_days(all_series: list[Series]) -> int:
    return max((len(np.unique(s.time // MICROSECONDS_PER_DAY)) for s in all_series), default=0)
