from collections.abc import Mapping
from typing import Any

from accounts.access import Actor
from accounts.errors import Conflict, Invalid
from agents.llm.catalogue import model_for
from agents.models import Agent, AgentVersion
from agents.personas.persona import MAX_SYMBOLS, Persona

_VERSIONED = ("name", "symbols", "interval", "autonomy", "envelope", "goals", "settings")


def save_persona(
    actor: Actor, agent: Agent, changes: Mapping[str, Any], base_version: int | None = None
) -> None:
    """After the agent's other fields are set, and before it is saved. Any change is a version."""
    attitude = agent.persona.get("attitude", {}) | changes.get("attitude", {})
    persona = Persona.parse({**agent.persona, **changes, "attitude": attitude})
    if persona.model not in ("", agent.persona.get("model")) and not model_for(
        agent.workspace_id, persona.model
    ):
        raise Invalid("model", "This workspace has no such model.")
    if len(agent.symbols) > MAX_SYMBOLS:
        raise Invalid("symbols", f"A persona follows at most {MAX_SYMBOLS} symbols.")
    accounts = sorted(map(str, agent.accounts.values_list("id", flat=True)))
    if not accounts:
        raise Invalid("accounts", "Choose at least one account. You can open a paper account.")
    agent.persona = persona.to_json()
    choices = {name: getattr(agent, name) for name in _VERSIONED} | agent.persona
    choices["accounts"] = accounts
    if agent.version and choices == agent.current_version.choices:
        return
    if base_version not in (None, agent.version):
        raise Conflict(
            f"Version {agent.version} was saved while you edited version {base_version}."
        )
    agent.version += 1
    agent.current_version = AgentVersion.objects.create(
        workspace_id=agent.workspace_id,
        agent=agent,
        number=agent.version,
        prompt=persona.prompt(agent.name),
        choices=choices,
        author=actor.user,
    )
