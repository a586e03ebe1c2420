from collections.abc import Mapping, Sequence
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
from agents.checks import checked_terms, merged_settings, params_to_run
from agents.library.pins import pin_library
from agents.models import Agent
from backtests.models import UNFINISHED, Backtest, BacktestStatus, FurtherDataset
from backtests.personas.drafts import draft_persona, draft_rerun
from backtests.quota import require_quota
from market.models import Dataset
from market.portfolios import check_portfolio
from memory.store import forget
from risk.core.envelope import parse_envelope
from risk.core.goals import parse_goals
from risk.limits import checked


def backtests_of(actor: Actor) -> QuerySet[Backtest]:
    """Newest first."""
    backtests = Backtest.objects.within(actor.workspace_id).order_by("-created_at")
    joined = backtests.select_related("version__agent", "dataset", "persona")
    return joined.prefetch_related("further_datasets__dataset").defer("version__code")


@transaction.atomic
def start_backtest(
    actor: Actor, agent_id: object, *dataset_ids: object, **choices: Any
) -> Backtest:
    """Queue what `draft_backtest` makes of these."""
    return _queue(actor, draft_backtest(actor, agent_id, *dataset_ids, **choices))


def draft_backtest(
    actor: Actor,
    agent_id: object,
    *dataset_ids: object,
    settings: Mapping[str, Any] | None = None,
    params: Any = None,
    sealed: bool = False,
    start: date | None = None,
    end: date | None = None,
    envelope: Any = None,
    goals: Any = None,
    decide_every: int | None = None,
    blind: bool = False,
) -> Backtest:
    """Of the agent's current version, unsaved. Settings and parameters here override its own."""
    actor.require(Permission.TRADE)
    agent, datasets = _kept_from_deletion(actor, agent_id, dataset_ids)
    if agent.is_signal:
        raise Conflict("A signal agent has no past decisions. Try its alerts on a paper account.")
    if not datasets:
        raise Invalid("dataset", "Choose a dataset.")
    check_portfolio(datasets)
    for dataset in datasets:
        _check_window(dataset, start, end)
    backtest = _draft(
        actor,
        datasets,
        version=agent.current_version,
        library=pin_library(agent),
        settings=checked_terms(merged_settings(agent.settings, settings or {})).to_json(),
        params=params_to_run(
            agent.current_version.code,
            agent.params | checked_json_object("params", {} if params is None else params),
        ),
        sealed=bool(sealed or envelope or goals or agent.is_persona),
        envelope=checked("envelope", parse_envelope, envelope or {}),
        goals=checked("goals", parse_goals, goals or []),
        start=start,
        end=end,
    )
    if agent.is_persona:
        if params:
            raise Invalid("params", "A persona has no parameters.")
        draft_persona(backtest, decide_every, blind=blind)
    elif blind or decide_every is not None:
        raise Invalid("blind" if blind else "decide_every", "Only a persona's backtest has this.")
    return backtest


@transaction.atomic
def repeat_backtest(actor: Actor, backtest_id: UUID) -> Backtest:
    """The same version, bars and settings, and for a persona the same replies."""
    earlier = Backtest.objects.select_related("version").fetch(actor.workspace_id, backtest_id)
    actor.require(Permission.TRADE)
    _kept_from_deletion(actor, earlier.version.agent_id, [each.id for each in earlier.datasets])
    names = ("version", "settings", "params", "sealed", "start", "end", "envelope", "goals")
    backtest = _draft(actor, earlier.datasets, **{name: getattr(earlier, name) for name in names})
    backtest.library_id = earlier.library_id
    if earlier.is_persona:
        draft_rerun(backtest, earlier)
    return _queue(actor, backtest)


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
    forget(actor.workspace_id, backtest.id)
    backtest.delete()


def forget_backtests_of(agent: Agent) -> None:
    """The lock keeps a worker from adding a memory between this and their deletion."""
    backtests = Backtest.objects.select_for_update(of=["self"]).filter(version__agent=agent)
    forget(agent.workspace_id, *backtests.values_list("id", flat=True))


def wake_worker(backtest: Backtest) -> None:
    task = "backtests.run_persona" if backtest.is_persona else "backtests.run"
    enqueue(task, backtest.workspace_id, backtest.id)


def end_backtest(backtest: Backtest, status: BacktestStatus, **fields: Any) -> bool:
    """False if it had ended already, even if it has since been resumed."""
    same_attempt = Backtest.objects.filter(pk=backtest.pk, started_at=backtest.started_at)
    unfinished = same_attempt.filter(status__in=UNFINISHED)
    ended = bool(unfinished.update(status=status, finished_at=Now(), **fields))
    if ended:
        announce(backtest.workspace_id, "backtest", id=str(backtest.id))
    return ended


def _kept_from_deletion(
    actor: Actor, agent_id: object, dataset_ids: Sequence[object]
) -> tuple[Agent, list[Dataset]]:
    agent = Agent.objects.select_for_update(no_key=True).fetch(actor.workspace_id, agent_id)
    datasets = Dataset.objects.select_for_update(no_key=True)
    # Locked in one order, whatever the order of the symbols.
    found = {
        each: datasets.fetch(actor.workspace_id, each) for each in sorted(dataset_ids, key=str)
    }
    return agent, list(dict.fromkeys(found[each] for each in dataset_ids))


def _draft(actor: Actor, datasets: list[Dataset], **choices: Any) -> Backtest:
    backtest = Backtest(
        workspace_id=actor.workspace_id,
        dataset=datasets[0],
        dataset_sha256=datasets[0].sha256,
        requested_by=actor.user,
        heartbeat_at=Now(),
        **choices,
    )
    backtest.datasets = datasets
    return backtest


def _queue(actor: Actor, backtest: Backtest) -> Backtest:
    require_quota(actor.workspace_id)
    backtest.save(force_insert=True)
    if backtest.is_persona:
        backtest.persona.save()
    FurtherDataset.objects.bulk_create(
        FurtherDataset(workspace_id=actor.workspace_id, backtest=backtest, dataset=dataset)
        for dataset in backtest.datasets[1:]
    )
    names = ", ".join(dataset.name for dataset in backtest.datasets)
    summary = f"Started a backtest of {backtest.version.agent.name} on {names}"
    audit.record(actor, "backtest.start", summary, id=str(backtest.id))
    wake_worker(backtest)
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
