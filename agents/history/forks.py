"""A fork is a new agent. It starts out advisory, and inherits no book, consent or memory."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any
from uuid import UUID

from django.db import transaction

from accounts import audit
from accounts.access import Actor, Permission
from accounts.errors import Conflict, Invalid
from accounts.text import checked_json_object
from agents.actions import create_agent, create_persona
from agents.history.versions import version_of
from agents.library.models import PinnedLibrary
from agents.llm.catalogue import model_for
from agents.models import Agent, AgentVersion
from agents.personas.persona import Persona
from brokers.models import BrokerAccount

_INHERITED = ("symbols", "interval", "warmup_bars", "envelope", "goals")
_MOST_ANCESTORS = 50


@dataclass(frozen=True)
class Blueprint:
    version: AgentVersion
    code: str
    params: dict[str, Any]
    settings: dict[str, Any]
    trading: dict[str, Any]
    persona: dict[str, Any]
    library: PinnedLibrary | None

    @classmethod
    def of(cls, version: AgentVersion) -> "Blueprint":
        """A persona's version holds all its choices. The rest is as the agent now has it."""
        parent, choices = version.agent, version.choices
        trading = {name: choices.get(name, getattr(parent, name)) for name in _INHERITED}
        persona = Persona.parse(choices).to_json() if parent.is_persona else {}
        settings = choices.get("settings", parent.settings)
        return cls(version, version.code, parent.params, settings, trading, persona, parent.library)


def fork_agent(
    actor: Actor,
    agent_id: UUID,
    name: str = "",
    *,
    version: int | None = None,
    code: str | None = None,
    params: Mapping[str, Any] | None = None,
) -> Agent:
    """`code` and `params` are unsaved edits, which the fork gets and its parent does not."""
    parent = Agent.objects.fetch(actor.workspace_id, agent_id)
    plan = Blueprint.of(version_of(parent, parent.version if version is None else version))
    for field, edit in (("code", code), ("params", params)):
        if edit is not None:
            if parent.is_persona:
                raise Invalid(field, "Only a code agent has this.")
            plan = replace(plan, **{field: edit})  # type: ignore[arg-type]
    return create_fork(actor, plan, name)


@transaction.atomic
def create_fork(actor: Actor, plan: Blueprint, name: str, backtest_id: UUID | None = None) -> Agent:
    actor.require(Permission.TRADE)
    parent = plan.version.agent
    if parent.is_signal:
        raise Conflict("A signal agent has nothing to fork. Create another.")
    name = name or _unused_name(parent)
    common: dict[str, Any] = {"description": parent.description, "settings": plan.settings}
    if parent.is_persona:
        fork = create_persona(actor, name, *_still_available(plan), **common)
    else:
        fork = create_agent(actor, name, code=plan.code, trading=plan.trading, **common)
        # Unchecked against the code, or a value that it no longer allows would bar the fork.
        fork.params = checked_json_object("params", plan.params)
        fork.library = plan.library
    origin = {
        "agent": str(parent.id),
        "name": parent.name,
        "version": plan.version.number,
        "backtest": backtest_id and str(backtest_id),
    }
    fork.lineage = [origin, *parent.lineage][:_MOST_ANCESTORS]
    fork.save()
    summary = f"Forked version {plan.version.number} of {parent.name} as {fork.name}"
    audit.record(actor, "agent.fork", summary, id=str(fork.id), parent=str(parent.id))
    return fork


def _unused_name(parent: Agent) -> str:
    """Agents load each other by name, so two alike would be a nuisance."""
    stem, number = parent.name[:85], 1
    alike = Agent.objects.within(parent.workspace_id).filter(name__startswith=stem)
    name, taken = f"{stem} (fork)", set(alike.values_list("name", flat=True))
    while name in taken:
        number += 1
        name = f"{stem} (fork {number})"
    return name


def _still_available(plan: Blueprint) -> tuple[dict[str, Any], dict[str, Any]]:
    """A persona's fields and its trading. It needs an account, and its model may be gone."""
    parent = plan.version.agent
    known = BrokerAccount.objects.within(parent.workspace_id)
    accounts = known.filter(id__in=plan.version.choices["accounts"]) or parent.accounts.all()
    model = plan.persona["model"] if model_for(parent.workspace_id, plan.persona["model"]) else ""
    trading = plan.trading | {"accounts": [account.id for account in accounts]}
    return plan.persona | {"model": model}, trading
