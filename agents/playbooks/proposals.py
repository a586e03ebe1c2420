"""An agent can propose to run a strategy for real. Only a person confirms."""

from typing import Any
from uuid import UUID, uuid4

from accounts import audit
from accounts.access import Actor, Permission
from accounts.errors import Conflict, Invalid
from accounts.events import announce
from accounts.locks import trading_lock
from accounts.notifications import notify
from accounts.text import checked_text
from agents.playbooks.actions import launch_of, start
from agents.playbooks.config import Config, Mode, RiskLimits
from agents.playbooks.models import Session, Strategy
from agents.playbooks.sessions import why_not_ready
from agents.playbooks.strategies import fetch_strategy

MAX_REASON = 1_000


def propose_going_live(
    actor: Actor, agent_id: UUID, strategy_id: str, reason: str, config: dict[str, Any]
) -> Strategy:
    """It starts nothing. It replaces an earlier one, and lapses when the strategy changes."""
    with trading_lock(actor.workspace_id):
        strategy = fetch_strategy(actor, agent_id, strategy_id)
        actor.require(Permission.TRADE)
        launch = launch_of(actor, strategy.agent, strategy.key, {"execution_mode": "loop"} | config)
        if launch.settings.execution_mode == Mode.DRY_RUN:
            raise Invalid("execution_mode", "execution_mode: propose loop or run_once.")
        launch.accounts(strategy.agent)
        _set(
            strategy,
            {
                "id": str(uuid4()),
                "reason": checked_text("reason", reason, MAX_REASON),
                "config": launch.config,
            },
        )
        summary = f"{strategy.agent.name} proposed to run {strategy.key} for real"
        audit.record(actor, "strategy.propose", summary, id=strategy.key)
        # Once for each version, however often a loop repeats it.
        link = f"/agent-studio/{agent_id}/strategies/{strategy.key}"
        key = f"proposal {strategy.id} {strategy.version}"
        notify(actor.workspace_id, "approval", summary, link=link, key=key, strategy=strategy.key)
    return strategy


def obstacle_to(strategy: Strategy) -> str:
    """Why its proposal could not be confirmed yet."""
    return why_not_ready(strategy.current, Config.model_validate(strategy.proposal["config"]))


def confirm_proposal(
    actor: Actor, agent_id: UUID, strategy_id: str, proposal: str, confirmation: str = ""
) -> Session | None:
    """`proposal` is the id of the one that the person read, in case another has replaced it."""
    with trading_lock(actor.workspace_id):
        strategy = _proposed(actor, agent_id, strategy_id)
        if proposal != strategy.proposal["id"]:
            raise Conflict("The agent has changed its proposal since. Read it again.")
        # The proposal has the whole config, so what it lacks is not to come from the strategy.
        config = dict.fromkeys(strategy.current.config) | strategy.proposal["config"]
        if limits := config.get("risk_limits"):
            config["risk_limits"] = dict.fromkeys(RiskLimits.model_fields) | limits
        return start(actor, agent_id, strategy.key, config, confirmation, by_person=True)


def dismiss_proposal(actor: Actor, agent_id: UUID, strategy_id: str) -> None:
    with trading_lock(actor.workspace_id):
        strategy = _proposed(actor, agent_id, strategy_id)
        _set(strategy, None)
        summary = f"Dismissed the proposal to run {strategy.key}"
        audit.record(actor, "strategy.dismiss", summary, id=strategy.key)


def _proposed(actor: Actor, agent_id: UUID, strategy_id: str) -> Strategy:
    strategy = fetch_strategy(actor, agent_id, strategy_id)
    actor.require(Permission.APPROVE)
    if strategy.proposal is None:
        raise Conflict("The agent has no proposal for this strategy.")
    return strategy


def _set(strategy: Strategy, proposal: dict[str, Any] | None) -> None:
    strategy.proposal = proposal
    strategy.save(update_fields=["proposal"])
    announce(strategy.workspace_id, "journal")
