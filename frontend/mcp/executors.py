"""Executors and controllers. They act under their agent's autonomy and limits, whoever asks."""

from collections.abc import Mapping
from datetime import date
from typing import Any
from uuid import UUID

from accounts.access import Actor
from accounts.errors import Conflict, Invalid
from agents.naming import AgentName, agent_named
from backtests.executors.actions import prepare_trial
from brokers.models import Origin
from frontend.mcp.tool import McpTool
from risk.core.executors.kinds import CONTROLLERS, EXECUTORS, Kind, schemas
from risk.executors import actions, records
from risk.executors.api import ExecutorFillSerializer, ExecutorSerializer
from risk.executors.models import ExecutorStatus

_AT_ONCE = 100


def _tool(name: str, summary: str, kinds: Mapping[str, Kind]) -> McpTool:
    def require(kind: str) -> None:
        if kind not in kinds:
            raise Invalid("kind", f"Choose one of {', '.join(kinds)}.")

    def schema(actor: Actor) -> Any:
        """The JSON schema of each kind's config."""
        return {kind: each for kind, each in schemas().items() if kind in kinds}

    def create(
        actor: Actor,
        agent: AgentName,
        kind: str,
        config: dict[str, Any],
        account: UUID | None = None,
        reasoning: str = "",
    ) -> Any:
        """In a running agent's book. Under approval it is pending until a person approves."""
        require(kind)
        book = actions.book_for(actor, agent_named(actor, agent).id, account)
        executor = actions.create_executor(actor, book.id, kind, config, reasoning=reasoning)
        if executor.status == ExecutorStatus.REFUSED:
            raise Conflict(f"The gate did not clear it: {executor.reason}.")
        return ExecutorSerializer(executor).data

    def list_(actor: Actor, agent: AgentName | None = None) -> Any:
        """The latest 100."""
        rows = actions.executors_of(actor).filter(kind__in=kinds)
        rows = rows.filter(book__agent_id=agent_named(actor, agent).id) if agent else rows
        return {"executors": ExecutorSerializer(rows[:_AT_ONCE], many=True).data}

    def read(actor: Actor, id: UUID) -> Any:
        """With its latest 100 fills."""
        executor = actions.fetch_executor(actor, id)
        fills = ExecutorFillSerializer(records.fills_of(executor).reverse()[:_AT_ONCE], many=True)
        return {**ExecutorSerializer(executor).data, "fills": fills.data}

    def stop(actor: Actor, id: UUID, close: bool = False) -> Any:
        """Its entries are cancelled. Its position keeps its stop, or is closed as by the agent."""
        stopped = actions.stop_executor(actor, id, close=close, origin=Origin.AGENT)
        return ExecutorSerializer(stopped).data

    def backtest(
        actor: Actor,
        kind: str,
        config: dict[str, Any],
        dataset: UUID,
        start: date | None = None,
        end: date | None = None,
    ) -> Any:
        """From the first bar's close. It stores nothing."""
        require(kind)
        played = prepare_trial(actor, kind, config, dataset, start, end).run()
        return {**played, "trades": played["trades"][-_AT_ONCE:], "equity": played["equity"][-1:]}

    described = f"{summary} The kinds are: {', '.join(kinds)}."
    return McpTool(name, described, schema, create, list_, read, stop, backtest)


TOOLS = [
    _tool("manage_executors", "Executors carry out a plan without a model.", EXECUTORS),
    _tool("manage_controllers", "Controllers keep executors going.", CONTROLLERS),
]
