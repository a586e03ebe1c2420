import difflib
import json
from uuid import UUID

from django.db import transaction

from accounts import audit
from accounts.access import Actor
from accounts.errors import NotFound
from agents.actions import update_agent
from agents.models import Agent, AgentVersion
from agents.personas.persona import Persona


def version_of(agent: Agent, number: int | str) -> AgentVersion:
    text = str(number)
    if (
        text.isdecimal()
        and len(text) < 10
        and (found := agent.versions.filter(number=text).first())
    ):
        return found
    raise NotFound(f"The agent has no such version. Its latest is {agent.version}.")


@transaction.atomic
def restore_version(actor: Actor, agent_id: UUID, number: int) -> Agent:
    """It is saved again as the latest. Accounts, limits and autonomy stay as they are."""
    agent = Agent.objects.fetch(actor.workspace_id, agent_id)
    version = version_of(agent, number)
    if agent.is_persona:
        restored = update_agent(actor, agent.id, persona=Persona.parse(version.choices).to_json())
    else:
        restored = update_agent(actor, agent.id, code=version.code)
    summary = f"Restored version {number} of {agent.name}, as version {restored.version}"
    audit.record(actor, "agent.restore", summary, id=str(agent.id))
    return restored


def difference(old: AgentVersion, new: AgentVersion) -> list[str]:
    return unified(_lines(old), _lines(new))


def unified(old: list[str], new: list[str]) -> list[str]:
    """The lines of a unified diff, without its two headings."""
    return list(difflib.unified_diff(old, new, lineterm=""))[2:]


def _lines(version: AgentVersion) -> list[str]:
    if not version.prompt:
        return version.code.split("\n")
    choices = sorted(version.choices.items())
    chosen = [f"{name}: {json.dumps(value, ensure_ascii=False)}" for name, value in choices]
    return [*chosen, "", *version.prompt.split("\n")]
