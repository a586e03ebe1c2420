"""Writing and backtesting code agents."""

from datetime import date
from typing import Annotated, Any
from uuid import UUID

from pydantic import Field

from accounts.access import Actor
from accounts.errors import Conflict, Invalid
from agents.actions import create_agent, update_agent
from agents.models import Agent, AgentKind
from agents.naming import AgentName, agent_named
from agents.serializers import AgentSerializer
from agents.starters import STARTERS
from backtests.actions import cancel_backtest, start_backtest
from backtests.models import Backtest
from backtests.serializers import BacktestSerializer, BacktestSummarySerializer, TradeSerializer
from brokers.core.terms import SETTING_NAMES
from frontend.mcp.tool import McpTool
from market.actions import datasets_of
from market.api import DatasetSerializer
from market.portfolios import MAX_DATASETS

TRADES_AT_ONCE = 200
Settings = Annotated[dict[str, Any], Field(description=f"Any of {', '.join(SETTING_NAMES)}.")]


def templates(actor: Actor) -> Any:
    """Working agents, whose code shows the agent API. Read these first."""
    return {"templates": {key: starter.code for key, starter in STARTERS.items()}}


def create(
    actor: Actor,
    name: str,
    code: str | None = None,
    template: str | None = None,
    description: str = "",
    params: dict[str, Any] | None = None,
) -> Any:
    """From code or a template. A person gives it accounts, limits and autonomy."""
    agent = create_agent(
        actor, name, description=description, code=code, template=template, params=params
    )
    return AgentSerializer(agent).data


def update(
    actor: Actor,
    agent: AgentName,
    code: str | None = None,
    base_version: int | None = None,
    name: str | None = None,
    description: str | None = None,
    params: dict[str, Any] | None = None,
) -> Any:
    """Changed code is a new version. A syntax error is saved too, and shown in error_log."""
    changed = update_agent(
        actor,
        _code_agent(actor, agent).id,
        name=name,
        description=description,
        code=code,
        base_version=base_version,
        params=params,
    )
    return AgentSerializer(changed).data


def read(actor: Actor, agent: AgentName) -> Any:
    """Its code, version and parameters."""
    return AgentSerializer(_code_agent(actor, agent)).data


def list_datasets(actor: Actor) -> Any:
    """The prices that a backtest can run on. Those marked synthetic are made up."""
    return {"datasets": DatasetSerializer(datasets_of(actor), many=True).data}


def start(
    actor: Actor,
    agent: AgentName,
    datasets: Annotated[list[UUID], Field(max_length=MAX_DATASETS)],
    params: dict[str, Any] | None = None,
    settings: Settings | None = None,
    start: date | None = None,
    end: date | None = None,
    sealed: bool = False,
) -> Any:
    """Queues a backtest of a code agent, on one dataset for each symbol."""
    if unknown := set(settings or {}) - set(SETTING_NAMES):
        raise Invalid("settings", f"{min(unknown)!a:.60} is not one of {', '.join(SETTING_NAMES)}.")
    choices: dict[str, Any] = {"start": start, "end": end, "sealed": sealed, "params": params}
    agent_id = _code_agent(actor, agent).id
    backtest = start_backtest(actor, agent_id, *datasets, settings=settings, **choices)
    return BacktestSummarySerializer(backtest).data


def result(actor: Actor, backtest: UUID) -> Any:
    """Ask again until its status is done, failed or cancelled. Heed its warnings."""
    shown = BacktestSerializer(Backtest.objects.fetch(actor.workspace_id, backtest)).data
    return {name: value for name, value in shown.items() if name != "snapshots"}


def trades(actor: Actor, backtest: UUID, skip: Annotated[int, Field(ge=0, le=10**9)] = 0) -> Any:
    """In order of exit, 200 at a time."""
    every = Backtest.objects.fetch(actor.workspace_id, backtest).trades.order_by("number")
    shown = TradeSerializer(every[skip : skip + TRADES_AT_ONCE], many=True).data
    return {"trades": shown, "count": every.count()}


def cancel(actor: Actor, backtest: UUID) -> Any:
    """One that is queued or running."""
    return BacktestSummarySerializer(cancel_backtest(actor, backtest)).data


def _code_agent(actor: Actor, name: str) -> Agent:
    agent = agent_named(actor, name)
    if agent.kind != AgentKind.CODE:
        raise Conflict(f"{agent.name} is not a code agent.")
    return agent


TOOLS = [
    McpTool(
        "manage_code_agents", "Write trading agents in Python.", templates, create, update, read
    ),
    McpTool(
        "manage_backtests", "Backtest code agents.", list_datasets, start, result, trades, cancel
    ),
]
