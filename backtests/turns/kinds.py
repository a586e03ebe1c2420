"""Each kind of job on the two queues: which are ready for a worker, and how one is run or ended."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce, Now

from agents.models import AgentKind
from backtests.actions import end_backtest
from backtests.evolution.actions import end_cycle
from backtests.evolution.cycle import run_cycle
from backtests.evolution.models import Cycle
from backtests.execution import execute
from backtests.models import UNFINISHED, Backtest, BacktestStatus
from backtests.sweep import SILENT_WORKER
from backtests.turns.models import Turn
from backtests.validation import lanes
from backtests.validation.actions import end_optimisation
from backtests.validation.models import Optimisation, Trial
from market.screening.models import Screen
from market.screening.work import advance

BACKTESTS, PERSONAS = "backtests", "persona-backtests"
SCREEN = "screen"
# Of their worker's threads, so that one workspace's long runs leave room for others'.
PERSONAS_AT_ONCE = 4


@dataclass(frozen=True)
class Kind:
    name: str
    queue: str
    ready: Callable[[], QuerySet]
    # The field by which a workspace's own jobs are in line.
    waits_since: str
    run: Callable[[UUID, UUID], None]
    # Ends it, with a cause. A kind that has none is outside the plan's quotas.
    fail: Callable[[UUID, str], None] | None
    has_begun: Callable[[UUID], bool] = lambda job: False


def live_turns() -> QuerySet[Turn]:
    """A dead worker's turn just lapses."""
    return Turn.objects.filter(alive_at__gt=Now() - SILENT_WORKER)


def _count(rows: QuerySet, by: str) -> Any:
    own = rows.filter(**{by: OuterRef("pk")}).order_by().values(by)
    return Coalesce(Subquery(own.annotate(count=Count("*")).values("count")), 0)


def _untaken(rows: QuerySet) -> QuerySet:
    return rows.filter(~Exists(live_turns().filter(job=OuterRef("pk"))))


def _backtests(*, of_personas: bool) -> QuerySet:
    queued = Backtest.objects.filter(status=BacktestStatus.QUEUED, persona__isnull=not of_personas)
    if of_personas:
        running = live_turns().filter(queue=PERSONAS, kind="backtest").values("workspace")
        full = running.annotate(count=Count("*")).filter(count__gte=PERSONAS_AT_ONCE)
        queued = queued.exclude(workspace__in=full.values("workspace"))
    return _untaken(queued)


def _cycles(*, of_personas: bool) -> QuerySet:
    is_persona = Q(agent__kind=AgentKind.PERSONA)
    queued = Cycle.objects.filter(status=BacktestStatus.QUEUED)
    return _untaken(queued.filter(is_persona if of_personas else ~is_persona))


def _optimisations() -> QuerySet:
    """Those with a trial for one more lane, or with no trial and no lane to make the next ones."""
    trials = Trial.objects.filter(is_done=False)
    counted = Optimisation.objects.filter(status__in=UNFINISHED).alias(
        lanes=_count(live_turns(), "job"),
        open=_count(trials, "optimisation"),
        held=_count(trials.filter(claimed_at__gte=Now() - lanes.SILENCE), "optimisation"),
    )
    has_room = Q(workers__gt=F("lanes")) & Q(workers__gt=F("held"))
    has_trial = Q(open__gt=F("lanes")) & Q(open__gt=F("held"))
    ready: QuerySet = counted.filter((has_room & has_trial) | Q(open=0, lanes=0))
    return ready


def _screens() -> QuerySet:
    return _untaken(Screen.objects.filter(status__in=UNFINISHED))


def _fail_backtest(key: UUID, cause: str) -> None:
    for backtest in Backtest.objects.filter(pk=key):
        end_backtest(backtest, BacktestStatus.FAILED, error=cause)


def _fail_cycle(key: UUID, cause: str) -> None:
    for cycle in Cycle.objects.filter(pk=key):
        end_cycle(cycle, BacktestStatus.FAILED, cause)


def _fail_optimisation(key: UUID, cause: str) -> None:
    for optimisation in Optimisation.objects.filter(pk=key):
        end_optimisation(optimisation, BacktestStatus.FAILED, error=cause)


def _cycle_has_begun(key: UUID) -> bool:
    """It is queued again only because its worker died."""
    return bool(Cycle.objects.filter(pk=key, deaths__gt=0).exists())


def _optimisation_has_begun(key: UUID) -> bool:
    return bool(Optimisation.objects.filter(pk=key, status=BacktestStatus.RUNNING).exists())


def _for_agents(queue: str) -> tuple[Kind, Kind]:
    whose = {"of_personas": queue == PERSONAS}
    return (
        Kind("backtest", queue, lambda: _backtests(**whose), "created_at", execute, _fail_backtest),
        Kind(
            "cycle",
            queue,
            lambda: _cycles(**whose),
            "created_at",
            run_cycle,
            _fail_cycle,
            _cycle_has_begun,
        ),
    )


KINDS = (
    *_for_agents(BACKTESTS),
    *_for_agents(PERSONAS),
    # These two work in short stretches, and go to the back of the line after each.
    Kind(
        "optimisation",
        BACKTESTS,
        _optimisations,
        "heartbeat_at",
        lanes.take_turn,
        _fail_optimisation,
        _optimisation_has_begun,
    ),
    Kind(SCREEN, BACKTESTS, _screens, "heartbeat_at", advance, None),
)
