from collections.abc import Mapping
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
from accounts.text import checked_json_object
from agents.checks import checked_terms, merged_settings
from agents.models import Agent, AgentVersion
from backtests.models import UNFINISHED, Backtest, BacktestStatus
from market.models import Dataset
from risk.core.envelope import parse_envelope
from risk.core.goals import parse_goals
from risk.limits import checked


def backtests_of(actor: Actor) -> QuerySet[Backtest]:
    """Newest first."""
    backtests = Backtest.objects.within(actor.workspace_id).order_by("-created_at")
    return backtests.select_related("version__agent", "dataset").defer("version__code")


@transaction.atomic
def start_backtest(
    actor: Actor,
    agent_id: object,
    dataset_id: object,
    *,
    settings: Mapping[str, Any] | None = None,
    params: Any = None,
    sealed: bool = False,
    start: date | None = None,
    end: date | None = None,
    envelope: Any = None,
    goals: Any = None,
) -> Backtest:
    """Queue the agent's current version. Settings and parameters given here override its own."""
    actor.require(Permission.TRADE)
    agent, dataset = _kept_from_deletion(actor, agent_id, dataset_id)
    _check_window(dataset, start, end)
    return _queue(
        actor,
        agent.current_version,
        dataset,
        settings=checked_terms(merged_settings(agent.settings, settings or {})).to_json(),
        params=agent.params | checked_json_object("params", {} if params is None else params),
        sealed=bool(sealed or envelope or goals),
        envelope=checked("envelope", parse_envelope, envelope or {}),
        goals=checked("goals", parse_goals, goals or []),
        start=start,
        end=end,
    )


@transaction.atomic
def repeat_backtest(actor: Actor, backtest_id: UUID) -> Backtest:
    """The same version, bars and settings."""
    earlier = Backtest.objects.select_related("version").fetch(actor.workspace_id, backtest_id)
    actor.require(Permission.TRADE)
    _kept_from_deletion(actor, earlier.version.agent_id, earlier.dataset_id)
    names = ("settings", "params", "sealed", "start", "end", "envelope", "goals")
    choices = {name: getattr(earlier, name) for name in names}
    return _queue(actor, earlier.version, earlier.dataset, **choices)


@transaction.atomic
def cancel_backtest(actor: Actor, backtest_id: UUID) -> Backtest:
    """It is cancelled at once; its worker stops when it next reports."""
    backtest = Backtest.objects.select_for_update().fetch(actor.workspace_id, backtest_id)
    actor.require(Permission.TRADE)
    if backtest.status == BacktestStatus.CANCELLED:
        return backtest
    if backtest.is_finished:
        raise Conflict(f"The backtest has already ended: it is {backtest.status}.")
    end_backtest(backtest, BacktestStatus.CANCELLED)
    audit.record(actor, "backtest.cancel", "Cancelled a backtest", id=str(backtest.id))
    backtest.refresh_from_db()
    return backtest


@transaction.atomic
def delete_backtest(actor: Actor, backtest_id: UUID) -> None:
    backtest = Backtest.objects.select_for_update().fetch(actor.workspace_id, backtest_id)
    actor.require(Permission.TRADE)
    audit.record(actor, "backtest.delete", "Deleted a backtest", id=str(backtest.id))
    announce(actor.workspace_id, "backtest", id=str(backtest.id))
    backtest.delete()


def end_backtest(backtest: Backtest, status: BacktestStatus, **fields: Any) -> bool:
    """False if it had ended already: the first ending stands."""
    unfinished = Backtest.objects.filter(pk=backtest.pk, status__in=UNFINISHED)
    ended = bool(unfinished.update(status=status, finished_at=Now(), **fields))
    if ended:
        announce(backtest.workspace_id, "backtest", id=str(backtest.id))
    return ended


def _kept_from_deletion(
    actor: Actor, agent_id: object, dataset_id: object
) -> tuple[Agent, Dataset]:
    return (
        Agent.objects.select_for_update(no_key=True).fetch(actor.workspace_id, agent_id),
        Dataset.objects.select_for_update(no_key=True).fetch(actor.workspace_id, dataset_id),
    )


def _queue(actor: Actor, version: AgentVersion, dataset: Dataset, **choices: Any) -> Backtest:
    backtest = Backtest.objects.create(
        workspace_id=actor.workspace_id,
        version=version,
        dataset=dataset,
        dataset_sha256=dataset.sha256,
        requested_by=actor.user,
        heartbeat_at=Now(),
        **choices,
    )
    summary = f"Started a backtest of {version.agent.name} on {dataset.name}"
    audit.record(actor, "backtest.start", summary, id=str(backtest.id))
    enqueue("backtests.run", actor.workspace_id, backtest.id)
    announce(actor.workspace_id, "backtest", id=str(backtest.id))
    return backtest


def _check_window(dataset: Dataset, start: date | None, end: date | None) -> None:
    first, last = dataset.first_time.date(), dataset.last_time.date()
    if start and end and end < start:
        raise Invalid("end", f"The end, {end}, is before the start, {start}.")
    if start and start > last:
        raise Invalid("start", f"{dataset.name} ends on {last}, before {start}.")
    if end and end < first:
        raise Invalid("end", f"{dataset.name} starts on {first}, after {end}.")
