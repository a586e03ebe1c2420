from collections.abc import Callable, Mapping
from typing import Any
from uuid import UUID

from django.db import transaction

from accounts import audit
from accounts.access import Actor, Permission
from accounts.errors import Conflict, Invalid
from accounts.events import announce
from accounts.locks import trading_lock
from accounts.text import checked_name, checked_text
from agents.checks import checked_code, checked_params, code_problem, merged_settings
from agents.models import Agent, AgentKind, AgentStatus, AgentVersion
from agents.parameters import declared
from agents.personas.versions import save_persona
from agents.quota import require_room_for_agent
from agents.runtime.configuration import configure
from agents.starters import STARTERS
from brokers.models import Book
from memory.store import forget
from risk.mandates import close_book
from risk.models import LimitChange

MAX_DESCRIPTION = 2_000
# Each is called with an agent that is about to be deleted, for what no foreign key takes along.
deletion_listeners: list[Callable[[Agent], None]] = []


@transaction.atomic
def create_agent(
    actor: Actor,
    name: str,
    *,
    description: str = "",
    code: str | None = None,
    template: str | None = None,
    params: Any = None,
    settings: Mapping[str, Any] | None = None,
    trading: Mapping[str, Any] | None = None,
) -> Agent:
    """From a template it is a draft until it is first saved."""
    actor.require(Permission.TRADE)
    if (code is None) == (template is None):
        raise Invalid("code", "Give either code or a template.")
    if template is not None and template not in STARTERS:
        raise Invalid("template", f"Choose one of {', '.join(STARTERS)}.")
    source = STARTERS[template].code if template else checked_code(code or "")
    require_room_for_agent(actor.workspace_id)
    agent = Agent(
        workspace_id=actor.workspace_id,
        name=checked_name("name", name),
        description=checked_text("description", description, MAX_DESCRIPTION),
        status=AgentStatus.DRAFT,
        params=checked_params(source, {} if params is None else params),
        settings=merged_settings({}, settings or {}),
    )
    if code is not None:
        _set_error(agent, code_problem(source))
    agent.save()
    _add_version(actor, agent, source)
    if trading:
        configure(actor, agent, trading)
        agent.save()
    audit.record(actor, "agent.create", f"Created the agent {agent.name}", id=str(agent.id))
    announce(actor.workspace_id, "agent", id=str(agent.id))
    return agent


@transaction.atomic
def create_persona(
    actor: Actor,
    name: str,
    persona: Mapping[str, Any],
    trading: Mapping[str, Any],
    *,
    description: str = "",
    settings: Mapping[str, Any] | None = None,
) -> Agent:
    actor.require(Permission.TRADE)
    require_room_for_agent(actor.workspace_id)
    agent = Agent.objects.create(
        workspace_id=actor.workspace_id,
        kind=AgentKind.PERSONA,
        name=checked_name("name", name),
        description=checked_text("description", description, MAX_DESCRIPTION),
        status=AgentStatus.READY,
        version=0,
        settings=merged_settings({}, settings or {}),
    )
    configure(actor, agent, trading)
    save_persona(actor, agent, persona)
    agent.save()
    audit.record(actor, "agent.create", f"Created the agent {agent.name}", id=str(agent.id))
    announce(actor.workspace_id, "agent", id=str(agent.id))
    return agent


@transaction.atomic
def update_agent(
    actor: Actor,
    agent_id: UUID,
    *,
    name: str | None = None,
    description: str | None = None,
    code: str | None = None,
    base_version: int | None = None,
    params: Any = None,
    settings: Mapping[str, Any] | None = None,
    trading: Mapping[str, Any] | None = None,
    persona: Mapping[str, Any] | None = None,
) -> Agent:
    """Changed code, and any change to a persona, becomes a new version.

    With `base_version`, it may not replace a later one.
    """
    agent = _locked(actor, agent_id)
    actor.require(Permission.TRADE)
    if not agent.has_code and code is not None:
        raise Invalid("code", f"A {'persona' if agent.is_persona else 'signal agent'} has no code.")
    if persona and not agent.is_persona:
        raise Invalid(next(iter(persona)), "Only a persona has this.")
    if name is not None:
        agent.name = checked_name("name", name)
    if description is not None:
        agent.description = checked_text("description", description, MAX_DESCRIPTION)
    agent.settings = merged_settings(agent.settings, settings or {})
    if code is not None:
        _save_code(actor, agent, checked_code(code), base_version)
    if params is not None:
        agent.params = checked_params(agent.current_version.code, params)
    configure(actor, agent, trading or {})
    if agent.is_persona:
        save_persona(actor, agent, persona or {}, base_version)
    agent.save()
    summary = f"Saved the agent {agent.name}, at version {agent.version}"
    audit.record(actor, "agent.update", summary, id=str(agent.id))
    announce(actor.workspace_id, "agent", id=str(agent.id))
    return agent


@transaction.atomic
def delete_agent(actor: Actor, agent_id: UUID) -> None:
    """Its versions and backtests go with it. Its books close, and the ledger keeps its record."""
    agent = _locked(actor, agent_id)
    actor.require(Permission.TRADE)
    if agent.status in (AgentStatus.RUNNING, AgentStatus.HALTED):
        raise Conflict(f"The agent is {agent.status}. Stop or resume it first.")
    LimitChange.objects.within(actor.workspace_id).filter(target=agent.id).delete()
    list(agent.versions.select_for_update().values_list("id"))
    for book in Book.objects.within(actor.workspace_id).filter(agent_id=agent.id):
        close_book(book)
    audit.record(actor, "agent.delete", f"Deleted the agent {agent.name}", id=str(agent.id))
    announce(actor.workspace_id, "agent", id=str(agent.id))
    forget(actor.workspace_id, agent.id)
    for listener in deletion_listeners:
        listener(agent)
    agent.delete()


@transaction.atomic
def note_outcome(version: AgentVersion, params: Mapping[str, Any], error_log: str) -> None:
    """A run of the saved code and parameters shows that the agent fails, or no longer does."""
    agent = (
        Agent.objects.select_for_update(no_key=True)
        .filter(pk=version.agent_id, version=version.number)
        .first()
    )
    if agent is None or agent.status == AgentStatus.DRAFT:
        return
    defaults = {name: each.default for name, each in declared(version.code).items()}
    if defaults | agent.params != defaults | dict(params):
        return
    if error_log or agent.status == AgentStatus.ERROR:
        _set_error(agent, error_log)
        agent.save(update_fields=["status", "error_log"])
        announce(agent.workspace_id, "agent", id=str(agent.id))


def _locked(actor: Actor, agent_id: UUID) -> Agent:
    """Both locks last as long as the caller's transaction."""
    with trading_lock(actor.workspace_id):
        agents = Agent.objects.select_for_update(no_key=True)
        agent: Agent = agents.fetch(actor.workspace_id, agent_id)
    return agent


def _save_code(actor: Actor, agent: Agent, code: str, base_version: int | None) -> None:
    if code != agent.current_version.code:
        if base_version not in (None, agent.version):
            raise Conflict(
                f"Version {agent.version} was saved while you edited version {base_version}."
            )
        agent.version += 1
        _add_version(actor, agent, code)
    elif agent.status != AgentStatus.DRAFT:
        return
    _set_error(agent, code_problem(code))


def _add_version(actor: Actor, agent: Agent, code: str) -> None:
    agent.current_version = AgentVersion.objects.create(
        workspace_id=agent.workspace_id,
        agent=agent,
        number=agent.version,
        code=code,
        author=actor.user,
    )


def _set_error(agent: Agent, log: str) -> None:
    # Editing and backtesting say nothing about a run, which keeps its own version.
    if agent.status in (AgentStatus.RUNNING, AgentStatus.HALTED):
        return
    agent.status = AgentStatus.ERROR if log else AgentStatus.READY
    agent.error_log = log
