from collections.abc import Mapping
from dataclasses import asdict
from datetime import date
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.db.models.functions import Now

from accounts import audit
from accounts.access import Actor, Permission
from accounts.errors import Conflict, Invalid
from accounts.events import announce, enqueue
from accounts.locks import trading_lock
from agents.actions import update_agent
from agents.models import Agent
from backtests.actions import draft_backtest
from backtests.engine.validation.plan import BadPlan, Plan
from backtests.engine.validation.study import Study
from backtests.models import UNFINISHED, BacktestStatus
from backtests.quota import require_quota
from backtests.validation.models import Optimisation
from brokers.core.terms import Terms

USUAL_WORKERS = 4
MOST_WORKERS = 32
AT_ONCE = 4


def optimisations_of(actor: Actor) -> Any:
    """Newest first."""
    rows = Optimisation.objects.within(actor.workspace_id).order_by("-created_at")
    return rows.select_related("version__agent")


@transaction.atomic
def start_optimisation(
    actor: Actor,
    agent_id: object,
    *dataset_ids: object,
    space: Mapping[str, Any] | None = None,
    settings: Mapping[str, Any] | None = None,
    params: Any = None,
    start: date | None = None,
    end: date | None = None,
    workers: int | None = None,
    **choices: Any,
) -> Optimisation:
    """With nothing to search, it validates the agent's present parameters."""
    if not Agent.objects.fetch(actor.workspace_id, agent_id).has_code:
        raise Conflict("Only a code agent has parameters. A persona improves under Evolution.")
    like = draft_backtest(
        actor, agent_id, *dataset_ids, settings=settings, params=params, start=start, end=end
    )
    workers = USUAL_WORKERS if workers is None else workers
    if not 1 <= workers <= MOST_WORKERS:
        raise Invalid("workers", f"Choose from 1 to {MOST_WORKERS}.")
    _require_room(actor)
    if not all(map(len, all_series := like.load_series())):
        raise Invalid("start", "A symbol has no bars between these dates.")
    try:
        plan = Plan.parse(like.version.code, space or {}, **choices)
        Study(like.version.code, all_series, Terms.parse(like.settings), like.params, plan)
    except BadPlan as error:
        raise Invalid(error.name, str(error)) from None
    same = ("version", "library", "synthetic", "first_day", "last_day", "settings", "params")
    optimisation: Optimisation = Optimisation.objects.create(
        workspace_id=actor.workspace_id,
        prices=[each.reference for each in like.datasets],
        choices=asdict(plan),
        workers=workers,
        requested_by=actor.user,
        heartbeat_at=Now(),
        **{name: getattr(like, name) for name in same},
    )
    _record(actor, optimisation, "start", "Started")
    wake_lanes(optimisation, 1)
    return optimisation


@transaction.atomic
def cancel_optimisation(actor: Actor, optimisation_id: UUID) -> Optimisation:
    """Its finished trials are kept, and count as tried."""
    optimisation = _locked(actor, optimisation_id)
    if optimisation.status != BacktestStatus.CANCELLED:
        if not end_optimisation(optimisation, BacktestStatus.CANCELLED):
            raise Conflict(f"The optimisation has already ended: it is {optimisation.status}.")
        _record(actor, optimisation, "cancel", "Cancelled")
    return _locked(actor, optimisation_id)


@transaction.atomic
def resume_optimisation(actor: Actor, optimisation_id: UUID) -> Optimisation:
    optimisation = _locked(actor, optimisation_id)
    if optimisation.status not in (BacktestStatus.CANCELLED, BacktestStatus.FAILED):
        raise Conflict(f"The optimisation is {optimisation.status}, so there is nothing to resume.")
    _require_room(actor)
    optimisation.trials.filter(is_done=False).update(lane=None, claimed_at=None, claims=0)
    optimisation.trials.exclude(fold=None).exclude(error="").update(is_done=False, claims=0)
    optimisation.status, optimisation.error = BacktestStatus.QUEUED, ""
    optimisation.finished_at = None
    optimisation.save()
    _record(actor, optimisation, "resume", "Resumed")
    wake_lanes(optimisation, optimisation.workers)
    return optimisation


@transaction.atomic
def delete_optimisation(actor: Actor, optimisation_id: UUID) -> None:
    optimisation = _locked(actor, optimisation_id)
    _record(actor, optimisation, "delete", "Deleted")
    optimisation.delete()


def adopt_best(actor: Actor, optimisation_id: UUID) -> Agent:
    """Saves the best trial's parameters as the agent's."""
    with trading_lock(actor.workspace_id):
        optimisation = optimisations_of(actor).fetch(actor.workspace_id, optimisation_id)
        actor.require(Permission.TRADE)
        agent = optimisation.version.agent
        if optimisation.report is None:
            raise Conflict(f"The optimisation is {optimisation.status}, so it has no best trial.")
        if agent.current_version.code != optimisation.version.code:
            raise Conflict("The agent's code has changed since. Optimise it again.")
        return update_agent(actor, agent.id, params=optimisation.report["best"]["params"])


def unfinished(optimisation: Optimisation) -> QuerySet[Optimisation]:
    return Optimisation.objects.filter(pk=optimisation.pk, status__in=UNFINISHED)


def wake_lanes(optimisation: Optimisation, count: int) -> None:
    unfinished(optimisation).update(heartbeat_at=Now())
    for _ in range(count):
        enqueue("backtests.optimise", optimisation.workspace_id, optimisation.id)


def end_optimisation(optimisation: Optimisation, status: BacktestStatus, **fields: Any) -> bool:
    """False if it had ended already."""
    announce(optimisation.workspace_id, "optimisation", id=str(optimisation.id))
    return bool(unfinished(optimisation).update(status=status, finished_at=Now(), **fields))


def _require_room(actor: Actor) -> None:
    require_quota(actor.workspace_id)
    if optimisations_of(actor).filter(status__in=UNFINISHED).count() >= AT_ONCE:
        raise Conflict(f"{AT_ONCE} optimisations are under way. Wait for one, or cancel it.")


def _locked(actor: Actor, optimisation_id: UUID) -> Optimisation:
    rows = Optimisation.objects.select_for_update()
    optimisation: Optimisation = rows.fetch(actor.workspace_id, optimisation_id)
    actor.require(Permission.TRADE)
    return optimisation


def _record(actor: Actor, optimisation: Optimisation, deed: str, did: str) -> None:
    summary = f"{did} an optimisation of {optimisation.version.agent.name}"
    audit.record(actor, f"optimisation.{deed}", summary, id=str(optimisation.id))
    announce(actor.workspace_id, "optimisation", id=str(optimisation.id))
