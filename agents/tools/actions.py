from collections.abc import Mapping, Sequence
from typing import Any
from uuid import UUID

from django.db import transaction

from accounts import audit
from accounts.access import Actor, Permission
from accounts.errors import Conflict, Invalid
from agents.models import Agent
from agents.tools.budget import checked_budget
from agents.tools.catalogue import catalogue_of


def fetch_tool_user(actor: Actor, agent_id: UUID) -> Agent:
    agent: Agent = Agent.objects.fetch(actor.workspace_id, agent_id)
    if not agent.is_persona:
        raise Conflict("Only a persona has a model, and so tools, a chat and tasks.")
    return agent


@transaction.atomic
def choose_tools(
    actor: Actor, agent_id: UUID, tools: Sequence[str] | None, budget: Mapping[str, Any]
) -> Agent:
    """None allows those that are on by default. It applies from the next tick or message."""
    agent = fetch_tool_user(actor, agent_id)
    actor.require(Permission.TRADE)
    known = {tool.name for tool in catalogue_of(actor.workspace_id)}
    if unknown := set(tools or ()) - known - set(agent.tools or ()):
        raise Invalid("tools", f"There is no tool named {min(unknown)!a:.80}.")
    agent.tools = None if tools is None else sorted(set(tools) & known)
    agent.tool_budget = checked_budget(budget)
    agent.save(update_fields=["tools", "tool_budget"])
    allowed = "the default tools" if agent.tools is None else ", ".join(agent.tools) or "no tool"
    audit.record(actor, "agent.tools", f"Allowed {agent.name} {allowed}", id=str(agent.id))
    return agent
