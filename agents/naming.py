"""Programs and models name an agent by its id, its slug or its name."""

from contextlib import suppress
from typing import Annotated

from django.db.models import Q
from pydantic import Field

from accounts.access import Actor
from accounts.errors import Conflict, NotFound
from agents.models import Agent

AgentName = Annotated[str, Field(max_length=100, description="An agent's id, slug or name.")]
StrategyId = Annotated[str, Field(max_length=140, description="agent-slug.strategy-slug")]


def agent_named(actor: Actor, name: str) -> Agent:
    with suppress(NotFound):
        agent: Agent = Agent.objects.fetch(actor.workspace_id, name)
        return agent
    agents = Agent.objects.within(actor.workspace_id)
    found: list[Agent] = list(agents.filter(Q(slug=name) & ~Q(slug="") | Q(name=name))[:2])
    if len(found) > 1:
        raise Conflict(f"Several agents are called {name!a}. Give the id.")
    if not found:
        raise NotFound(f"This workspace has no agent {name!a}.")
    return found[0]
