"""Strategies, starting and stopping, and the journal."""

from typing import Annotated, Any

from pydantic import Field

from accounts.access import Actor
from accounts.errors import Forbidden, Invalid
from agents.llm.overview import listings
from agents.llm.serializers import ListingSerializer
from agents.models import Agent, AgentStatus
from agents.naming import AgentName, StrategyId, agent_named
from agents.playbooks import actions, journal
from agents.playbooks.api import StrategySerializer
from agents.playbooks.config import CONFIG_HELP, loosened
from agents.playbooks.strategies import fetch_strategy, strategies_of
from agents.runtime import control
from agents.serializers import AgentSerializer
from frontend.mcp.tool import McpTool

Config = Annotated[dict[str, Any], Field(description=CONFIG_HELP)]


def create_strategy(
    actor: Actor,
    agent: AgentName,
    name: str,
    instructions: str,
    description: str = "",
    config: Config | None = None,
) -> Any:
    """For a persona. The instructions are Markdown, and a refusal lists any missing sections."""
    strategy = actions.create_strategy(
        actor,
        agent_named(actor, agent).id,
        name,
        instructions,
        description=description,
        config=config,
    )
    return StrategySerializer(strategy).data


def update_strategy(
    actor: Actor,
    strategy_id: StrategyId,
    name: str | None = None,
    instructions: str | None = None,
    description: str | None = None,
    config: Config | None = None,
) -> Any:
    """Saves a new version, while it is not running. Its limits can only tighten."""
    before = fetch_strategy(actor, None, strategy_id).current.settings
    text: dict[str, Any] = {"name": name, "instructions": instructions, "description": description}
    strategy = actions.update_strategy(actor, None, strategy_id, config=config, **text)
    if looser := loosened(before.limits, strategy.current.settings.limits):
        # The call's transaction rolls back.
        raise Forbidden(f"Only a person may loosen {', '.join(looser)}.")
    return StrategySerializer(strategy).data


def delete_strategy(actor: Actor, strategy_id: StrategyId) -> Any:
    """While it is not running. Its journal stays."""
    actions.delete_strategy(actor, None, strategy_id)
    return {"deleted": strategy_id}


def start_agent(
    actor: Actor,
    agent: AgentName | None = None,
    strategy_id: StrategyId | None = None,
    config: Config | None = None,
) -> Any:
    """Give either or both. Start a trading strategy with execution_mode dry_run first."""
    if agent:
        chosen = agent_named(actor, agent)
    elif strategy_id:
        chosen = fetch_strategy(actor, None, strategy_id).agent
    else:
        raise Invalid("agent", "Give an agent or a strategy_id.")
    actions.start(actor, chosen.id, strategy_id, config)
    return agent_status(actor, str(chosen.id))


def stop_agent(actor: Actor, agent: AgentName) -> Any:
    """Its positions and their stops stay."""
    return agent_status(actor, str(control.stop_agent(actor, agent_named(actor, agent).id).id))


def list_agents(actor: Actor) -> Any:
    """Those that are running."""
    running = Agent.objects.within(actor.workspace_id).filter(status=AgentStatus.RUNNING)
    return {"agents": [_outline(each) for each in running.order_by("created_at")]}


def list_agent_definitions(actor: Actor) -> Any:
    """Every agent, running or not, with its strategies."""
    agents = Agent.objects.within(actor.workspace_id).order_by("created_at")
    strategies = strategies_of(actor)
    return {
        "agents": [
            _outline(agent)
            | {"strategies": [each.key for each in strategies if each.agent_id == agent.id]}
            for agent in agents
        ]
    }


def agent_status(actor: Actor, agent: AgentName) -> Any:
    """Its settings, limits, books and code; for a persona, its strategies and journal's summary."""
    found = agent_named(actor, agent)
    status = dict(AgentSerializer(found).data)
    if found.is_persona:
        status["strategies"] = StrategySerializer(strategies_of(actor, found.id), many=True).data
        status["journal"] = journal.read(actor, found.id)
    return status


def read_journal(
    actor: Actor,
    agent: AgentName,
    section: Annotated[str, Field(description=journal.SECTIONS)] = "summary",
    before: Annotated[int, Field(ge=1, le=10**9, description="Only earlier ticks.")] | None = None,
) -> Any:
    return journal.read(actor, agent_named(actor, agent).id, section, before=before)


def available_models(actor: Actor) -> Any:
    return {"models": ListingSerializer(listings(actor.workspace_id), many=True).data}


def _outline(agent: Agent) -> dict[str, Any]:
    names = ("id", "slug", "name", "kind", "description", "status", "autonomy", "symbols")
    return {name: getattr(agent, name) for name in names}


TOOLS = [
    McpTool(
        "manage_trading_agent",
        "Write a persona's strategies, and start, stop and inspect agents.",
        *(create_strategy, update_strategy, delete_strategy, start_agent, stop_agent),
        *(list_agents, list_agent_definitions, agent_status),
    ),
    McpTool(
        "trading_agent_journal_read",
        "Read a persona's journal. A dry run read here has not been seen by a person.",
        read_journal,
        read_only=True,
    ),
    McpTool(
        "get_available_models",
        "The models of this workspace. A strategy's agent_key is one of their keys.",
        available_models,
        read_only=True,
    ),
]
