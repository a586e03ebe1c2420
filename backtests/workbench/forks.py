from dataclasses import replace
from uuid import UUID

from accounts.access import Actor
from agents.history.forks import Blueprint, create_fork
from agents.models import Agent
from backtests.models import Backtest
from brokers.core.terms import Terms


def fork_backtest(actor: Actor, backtest_id: UUID, name: str = "") -> Agent:
    """An agent with the version, parameters, settings and library that ran."""
    backtest = Backtest.objects.fetch(actor.workspace_id, backtest_id)
    usual = Terms().to_json()
    # A setting at its default stays unchosen, so that an account's fee or cash can still fill it.
    settings = {key: value for key, value in backtest.settings.items() if value != usual[key]}
    plan = replace(
        Blueprint.of(backtest.version),
        params=backtest.params,
        settings=settings,
        library=backtest.library,
    )
    if backtest.envelope or backtest.goals:
        plan.trading.update(envelope=backtest.envelope, goals=backtest.goals)
    if backtest.is_persona:
        plan.persona["decide_every"] = backtest.persona.decide_every
    elif plan.trading["symbols"] or len(backtest.datasets) > 1:
        plan.trading["symbols"] = [each.symbol for each in backtest.datasets]
    return create_fork(actor, plan, name, backtest.id)
