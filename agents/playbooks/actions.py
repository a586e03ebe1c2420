"""Writing strategies, and starting them."""

from typing import Any
from uuid import UUID

from accounts import audit
from accounts.access import Actor, Permission
from accounts.errors import Conflict
from accounts.events import announce, enqueue
from accounts.locks import trading_lock
from accounts.text import checked_name, checked_text
from agents.models import Agent
from agents.playbooks import files
from agents.playbooks.choices import require_choices
from agents.playbooks.config import Config, Mode, merged
from agents.playbooks.models import UNDER_WAY, Session, Strategy, StrategyVersion
from agents.playbooks.sections import require_sections
from agents.playbooks.sessions import Launch, dry_runs_under_way, open_session, require_ready
from agents.playbooks.strategies import fetch_strategy, new_key, require_persona
from agents.runtime import control

MAX_INSTRUCTIONS = 40_000
MAX_DESCRIPTION = 2_000
MOST_STRATEGIES = 50
_VERSIONED = ("name", "description", "instructions", "config")


def create_strategy(
    actor: Actor,
    agent_id: UUID,
    name: str,
    instructions: str,
    *,
    description: str = "",
    config: Any = None,
    by_agent: bool = False,
) -> Strategy:
    with trading_lock(actor.workspace_id):
        agent = Agent.objects.fetch(actor.workspace_id, agent_id)
        actor.require(Permission.TRADE)
        require_persona(agent)
        if agent.strategies.count() >= MOST_STRATEGIES:
            raise Conflict(f"An agent has at most {MOST_STRATEGIES} strategies. Delete one first.")
        config = merged({}, {} if config is None else config)
        content = _checked(agent, name, description, instructions, config)
        strategy: Strategy = Strategy.objects.create(
            workspace_id=actor.workspace_id, agent=agent, key=new_key(agent, content["name"])
        )
        _add_version(actor, strategy, content, "create", by_agent=by_agent)
    return strategy


def import_strategy(actor: Actor, agent_id: UUID, content: bytes) -> Strategy:
    """From a `strategy.md`."""
    return create_strategy(actor, agent_id, **files.parsed(content))


def update_strategy(
    actor: Actor,
    agent_id: UUID | None,
    strategy_id: str,
    *,
    name: str | None = None,
    description: str | None = None,
    instructions: str | None = None,
    config: Any = None,
    base_version: int | None = None,
    by_agent: bool = False,
) -> Strategy:
    """Any change is a version. `config` merges with the present one, and a null removes a key."""
    with trading_lock(actor.workspace_id):
        strategy = _idle(actor, agent_id, strategy_id)
        old = strategy.current
        content = _checked(
            strategy.agent,
            old.name if name is None else name,
            old.description if description is None else description,
            old.instructions if instructions is None else instructions,
            merged(old.config, {} if config is None else config),
        )
        if content == {field: getattr(old, field) for field in _VERSIONED}:
            return strategy
        if base_version not in (None, old.number):
            raise Conflict(
                f"Version {old.number} was saved while you edited version {base_version}."
            )
        _add_version(actor, strategy, content, "update", by_agent=by_agent)
    return strategy


def delete_strategy(actor: Actor, agent_id: UUID | None, strategy_id: str) -> None:
    """Its sessions stay in the journal."""
    with trading_lock(actor.workspace_id):
        strategy = _idle(actor, agent_id, strategy_id)
        summary = f"Deleted the strategy {strategy.key}"
        audit.record(actor, "strategy.delete", summary, id=strategy.key)
        announce(actor.workspace_id, "journal")
        strategy.delete()


def start(
    actor: Actor,
    agent_id: UUID,
    strategy: str | None = None,
    config: Any = None,
    confirmation: str = "",
    *,
    by_person: bool = False,
) -> Session | None:
    """Any agent. A persona's session is given back: with several accounts, its last.

    Only pages and REST pass `by_person`. Without it, no override may loosen a limit.
    """
    with trading_lock(actor.workspace_id):
        agent = Agent.objects.fetch(actor.workspace_id, agent_id)
        actor.require(Permission.TRADE)
        launch = launch_of(actor, agent, strategy, config)
        if launch.settings.execution_mode == Mode.DRY_RUN:
            return _start_dry_run(actor, agent, launch)
        require_ready(agent, launch, by_person=by_person)
        control.start_agent(actor, agent.id, confirmation, launch)
        if launch.playbook:
            Strategy.objects.filter(pk=launch.playbook.strategy_id).update(proposal=None)
        session: Session | None = agent.sessions.order_by("created_at").last()
        return session


def launch_of(actor: Actor, agent: Agent, strategy: str | None, config: Any) -> Launch:
    if strategy or config:
        require_persona(agent)
    playbook = fetch_strategy(actor, agent.id, strategy).current if strategy else None
    stored = playbook.config if playbook else {}
    launch = Launch(playbook, merged(stored, {} if config is None else config))
    require_choices(agent, launch.settings)
    return launch


def _start_dry_run(actor: Actor, agent: Agent, launch: Launch) -> Session:
    accounts = launch.accounts(agent)
    if obstacle := control.why_unable(agent, accounts):
        raise Conflict(obstacle)
    if dry_runs_under_way(agent).exists():
        raise Conflict("The agent is still in a dry run.")
    session = open_session(actor, agent, accounts[0], launch)
    summary = f"Started a dry run of {session.strategy_key or agent.name}"
    audit.record(actor, "agent.dry_run", summary, id=str(agent.id))
    enqueue("agents.dry_run", actor.workspace_id, session.id)
    return session


def _idle(actor: Actor, agent_id: UUID | None, strategy_id: str) -> Strategy:
    strategy = fetch_strategy(actor, agent_id, strategy_id)
    actor.require(Permission.TRADE)
    if Session.objects.filter(UNDER_WAY, playbook__strategy=strategy).exists():
        raise Conflict(f"{strategy.key} is running. Stop the agent first.")
    return strategy


def _checked(
    agent: Agent, name: str, description: str, instructions: str, config: dict[str, Any]
) -> dict[str, Any]:
    text = instructions.replace("\r\n", "\n").strip()
    content = {
        "name": checked_name("name", name),
        "description": checked_text("description", description.strip(), MAX_DESCRIPTION),
        "instructions": checked_text("instructions", text, MAX_INSTRUCTIONS),
        "config": config,
    }
    require_sections(text)
    require_choices(agent, Config.model_validate(config))
    return content


def _add_version(
    actor: Actor, strategy: Strategy, content: dict[str, Any], deed: str, *, by_agent: bool
) -> None:
    strategy.version, strategy.proposal = strategy.version + 1, None
    strategy.save()
    strategy.current = StrategyVersion.objects.create(
        workspace_id=actor.workspace_id,
        strategy=strategy,
        number=strategy.version,
        author=actor.user,
        by_agent=by_agent,
        **content,
    )
    who = f"Had {strategy.agent.name} save" if by_agent else "Saved"
    summary = f"{who} version {strategy.version} of the strategy {strategy.key}"
    audit.record(actor, f"strategy.{deed}", summary, id=strategy.key)
    announce(actor.workspace_id, "journal")
