"""Finding and naming strategies."""

from itertools import count
from uuid import UUID

from django.db.models import QuerySet
from django.utils.text import slugify

from accounts.access import Actor
from accounts.errors import Conflict, NotFound
from agents.models import Agent
from agents.playbooks.models import Strategy

_SLUG_LENGTH = 50


def strategies_of(actor: Actor, agent_id: UUID | None = None) -> QuerySet[Strategy]:
    """An agent's, or else the whole workspace's."""
    strategies = Strategy.objects.within(actor.workspace_id).select_related("agent")
    if agent_id:
        strategies = strategies.filter(agent=Agent.objects.fetch(actor.workspace_id, agent_id))
    return strategies.order_by("created_at")


def fetch_strategy(actor: Actor, agent_id: UUID | None, strategy_id: str) -> Strategy:
    """With an agent, only among its own, and the part after the dot is enough."""
    for strategy in strategies_of(actor, agent_id):
        if strategy_id == strategy.key or (agent_id and strategy_id == strategy.key.split(".")[1]):
            return strategy
    whose = "agent" if agent_id else "workspace"
    raise NotFound(f"This {whose} has no strategy {strategy_id!a:.140}.")


def require_persona(agent: Agent) -> None:
    if not agent.is_persona:
        raise Conflict("Only a persona has strategies and a journal.")


def new_key(agent: Agent, name: str) -> str:
    """Call it under the trading lock. An agent gets its slug with its first strategy."""
    if not agent.slug:
        slugs = Agent.objects.within(agent.workspace_id).values_list("slug", flat=True)
        agent.slug = _free(_slug(agent.name) or "agent", set(slugs))
        agent.save(update_fields=["slug"])
    keys = set(agent.strategies.values_list("key", flat=True))
    return _free(f"{agent.slug}.{_slug(name) or 'strategy'}", keys)


def _slug(name: str) -> str:
    return slugify(name.replace("/", " ").replace(".", " "))[:_SLUG_LENGTH].strip("-_")


def _free(wanted: str, taken: set[str]) -> str:
    candidates = (f"{wanted}-{number}" if number > 1 else wanted for number in count(1))
    return next(each for each in candidates if each not in taken)
