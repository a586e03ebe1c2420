from collections.abc import Mapping
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models.functions import Now
from django.utils import timezone

from accounts import audit
from accounts.access import Actor, Permission
from accounts.errors import Conflict, Invalid, NotFound
from accounts.events import announce, enqueue
from agents.checks import checked_terms, params_to_run
from agents.library.pins import pin_library
from agents.llm.catalogue import model_for
from agents.llm.chat_model import ChatModel
from agents.models import Agent
from agents.runtime.placement import settings_on
from backtests.engine.validation.plan import Plan
from backtests.evolution.config import Config
from backtests.evolution.experience import latest_moment, policy_backtests, span_of
from backtests.evolution.ground import choose_ground
from backtests.evolution.models import Cycle, Evolution
from backtests.models import UNFINISHED, Backtest, BacktestStatus
from backtests.quota import require_quota
from market.models import Dataset

# Of their worker's threads, so that one workspace's long cycles leave room for others'.
AT_ONCE = 3


def config_of(agent: Agent) -> Config:
    evolution = Evolution.objects.filter(agent=agent).first()
    return evolution.config if evolution else Config.checked({})


@transaction.atomic
def configure_evolution(actor: Actor, agent_id: UUID, changes: Mapping[str, Any]) -> Config:
    """What is left out stays as it was."""
    agent = _locked(actor, agent_id)
    before = config_of(agent)
    config = Config.checked(before.model_dump() | dict(changes))
    if config.journal and not agent.is_persona:
        raise Invalid("journal", "Only a persona keeps a journal.")
    for each in changes.get("datasets", ()):
        try:
            Dataset.objects.fetch(actor.workspace_id, each)
        except NotFound:
            raise Invalid("datasets", "This workspace has no such dataset.") from None
    fields = {"choices": config.model_dump(), "set_by": actor.user, "is_watched": config.is_watched}
    afresh = {"trouble": "", "journal_due_at": None}
    since = {} if before.after_run else {"looked_at": timezone.now()}
    Evolution.objects.update_or_create(
        workspace_id=actor.workspace_id, agent=agent, defaults=fields | afresh | since
    )
    audit.record(actor, "evolution.set", f"Set how {agent.name} evolves", id=str(agent.id))
    return config


@transaction.atomic
def start_cycle(
    actor: Actor, agent_id: UUID, backtest_id: object = None, trigger: str = "demand"
) -> Cycle:
    """On a backtest, or else on the agent's own trading, or else on its latest backtest."""
    agent = _locked(actor, agent_id)
    _require_room(agent)
    backtest, config = _source(agent, backtest_id), config_of(agent)
    if (seen_to := latest_moment(agent, backtest)) is None:
        what = "this policy" if agent.is_persona else "the agent"
        raise Conflict(f"There is nothing to reflect on yet. Backtest {what}, or let it trade.")
    seen_from = seen_to - timedelta(days=config.window_days, microseconds=-1)
    if agent.is_persona and not backtest:
        seen_from = max(seen_from, span_of(agent)[0] or seen_from)
    cycle = Cycle(
        workspace_id=actor.workspace_id,
        agent=agent,
        version=agent.current_version,
        library=pin_library(agent),
        terms={
            "params": params_to_run(agent.current_version.code, agent.params),
            "settings": _settings(agent, backtest),
            "own_settings": agent.settings,
            "envelope": agent.envelope,
            "goals": agent.goals,
            "warmup_bars": Plan.warmup_bars if agent.warmup_bars is None else agent.warmup_bars,
        },
        choices=config.model_dump(),
        trigger=trigger,
        user=actor.user,
        backtest_id=backtest.id if backtest else None,
        seen_from=seen_from,
        seen_to=seen_to,
        heartbeat_at=Now(),
    )
    choose_ground(actor, cycle, backtest, model_of(cycle) if agent.is_persona else None)
    cycle.save(force_insert=True)
    _record(actor, cycle, "start", "Started")
    wake_worker(cycle)
    return cycle


@transaction.atomic
def cancel_cycle(actor: Actor, cycle_id: UUID) -> Cycle:
    cycle = fetch_cycle(actor, cycle_id)
    actor.require(Permission.TRADE)
    if cycle.status != BacktestStatus.CANCELLED:
        if not end_cycle(cycle, BacktestStatus.CANCELLED):
            raise Conflict(f"The cycle has already ended: it is {cycle.status}.")
        _record(actor, cycle, "cancel", "Cancelled")
    return fetch_cycle(actor, cycle_id)


@transaction.atomic
def resume_cycle(actor: Actor, cycle_id: UUID) -> Cycle:
    """After its last finished fold, and under the cost cap that is set now."""
    agent = _locked(actor, fetch_cycle(actor, cycle_id).agent_id)
    cycle = fetch_cycle(actor, cycle_id)
    if cycle.status not in (BacktestStatus.CANCELLED, BacktestStatus.FAILED):
        raise Conflict(f"The cycle is {cycle.status}, so there is nothing to resume.")
    if agent.cycles.filter(created_at__gt=cycle.created_at).exists():
        raise Conflict("A later cycle has been started, and may have seen this one's test data.")
    _require_room(agent)
    cycle.choices["cost_cap"] = config_of(agent).cost_cap
    cycle.status, cycle.error, cycle.deaths, cycle.finished_at = BacktestStatus.QUEUED, "", 0, None
    cycle.user = actor.user
    cycle.save()
    _record(actor, cycle, "resume", "Resumed")
    wake_worker(cycle)
    return cycle


def fetch_cycle(actor: Actor, cycle_id: UUID) -> Cycle:
    rows = Cycle.objects.select_related("agent", "version")
    cycle: Cycle = rows.fetch(actor.workspace_id, cycle_id)
    return cycle


def model_of(cycle: Cycle) -> ChatModel:
    if (model := model_for(cycle.workspace_id, cycle.version.choices["model"])) is None:
        raise Conflict("The persona has no model. Add one in Models.")
    return model


def wake_worker(cycle: Cycle) -> None:
    Cycle.objects.filter(pk=cycle.pk).update(heartbeat_at=Now())
    task = "backtests.evolve_persona" if cycle.agent.is_persona else "backtests.evolve"
    enqueue(task, cycle.workspace_id, cycle.id)


def end_cycle(cycle: Cycle, status: BacktestStatus, error: str = "") -> bool:
    """False if it had ended already, even if it has since been resumed."""
    same = Cycle.objects.filter(pk=cycle.pk, started_at=cycle.started_at, status__in=UNFINISHED)
    announce(cycle.workspace_id, "evolution")
    return bool(same.update(status=status, error=error, finished_at=Now()))


def _locked(actor: Actor, agent_id: UUID) -> Agent:
    agent: Agent = Agent.objects.select_for_update(no_key=True).fetch(actor.workspace_id, agent_id)
    actor.require(Permission.TRADE)
    if agent.is_signal:
        raise Conflict("A signal agent has no policy or parameters to evolve.")
    return agent


def _require_room(agent: Agent) -> None:
    require_quota(agent.workspace_id)
    under_way = Cycle.objects.within(agent.workspace_id).filter(status__in=UNFINISHED)
    if under_way.filter(agent=agent).exists():
        raise Conflict("The agent is in a cycle already.")
    if under_way.count() >= AT_ONCE:
        raise Conflict(f"{AT_ONCE} cycles are under way. Wait for one, or cancel it.")


def _source(agent: Agent, backtest_id: object) -> Backtest | None:
    done = policy_backtests(agent)
    if backtest_id is None:
        return None if latest_moment(agent, None) else done.order_by("created_at").last()
    backtest: Backtest = Backtest.objects.fetch(agent.workspace_id, backtest_id)
    if not done.filter(pk=backtest.pk).exists():
        what = "'s present policy" * agent.is_persona
        raise Invalid("backtest", f"Choose a finished backtest of this agent{what}.")
    return backtest


def _settings(agent: Agent, backtest: Backtest | None) -> dict[str, Any]:
    """Those that a promoted change would trade on, as far as they are known."""
    account = agent.accounts.order_by("-is_live", "created_at").first()
    if account is None:
        return checked_terms(backtest.settings if backtest else agent.settings).to_json()
    capital = account.books.filter(agent_id=agent.id, capital__gt=0).values("capital").first()
    return checked_terms(settings_on(agent, account) | dict(capital or {})).to_json()


def _record(actor: Actor, cycle: Cycle, deed: str, did: str) -> None:
    summary = f"{did} a cycle of {cycle.agent.name}"
    audit.record(actor, f"cycle.{deed}", summary, id=str(cycle.id))
    announce(actor.workspace_id, "evolution")
