"""The tools with which a model runs backtests. On a replay, they end before its day."""

import time
from datetime import date, timedelta
from typing import Annotated, Any
from uuid import UUID

from django.db import transaction
from pydantic import Field

from accounts.errors import Conflict, NotFound
from accounts.tenancy import workspace_scope
from agents.models import AgentKind
from agents.naming import AgentName, agent_named
from agents.personas.situation import length_of
from agents.tools.bars import dataset_named
from agents.tools.tool import EVERYWHERE, Arguments, Tool, ToolContext, withhold
from backtests.actions import backtests_of, start_backtest
from backtests.executors.actions import prepare_trial
from backtests.models import UNFINISHED
from market.models import Dataset
from risk.core.executors.kinds import KINDS

MOST_UNFINISHED = 5
PATIENCE_SECONDS = 30
_DAY = timedelta(days=1)
DatasetName = Annotated[str, Field(max_length=100, description="A dataset's id or name.")]


class Window(Arguments):
    start: date | None = None
    end: date | None = None


class OfAnAgent(Window):
    agent: AgentName
    datasets: list[DatasetName] = Field(min_length=1, max_length=10)
    params: dict[str, Any] = {}


class OfAnExecutor(Window):
    kind: str = Field(max_length=40, description=f"One of {', '.join(KINDS)}.")
    config: dict[str, Any] = Field(description="Its prices must fit the first bar's close.")
    dataset: DatasetName


class BacktestId(Arguments):
    backtest: UUID


def _of_an_agent(context: ToolContext, given: OfAnAgent) -> dict[str, Any]:
    actor = context.actor
    with workspace_scope(actor.workspace_id):
        agent = agent_named(actor, given.agent)
        if agent.kind != AgentKind.CODE:
            raise Conflict(f"{agent.name} is no code agent. A person can backtest a persona.")
        if backtests_of(actor).filter(status__in=UNFINISHED).count() >= MOST_UNFINISHED:
            raise Conflict(f"{MOST_UNFINISHED} backtests are under way. Try again later.")
        datasets = [dataset_named(actor, name) for name in given.datasets]
        window = {"start": given.start, "end": _end(context, given, datasets)}
        ids = (each.id for each in datasets)
        backtest = start_backtest(actor, agent.id, *ids, params=given.params, **window)
        transaction.set_rollback(context.dry_run)
    if context.dry_run:
        return withhold(context, "run_backtest", given)
    deadline, asked = time.monotonic() + PATIENCE_SECONDS, BacktestId(backtest=backtest.id)
    while (seen := _read(context, asked))["status"] in UNFINISHED and time.monotonic() < deadline:
        context.occasion.check_in()
        time.sleep(0.3)
    return seen


def _read(context: ToolContext, given: BacktestId) -> dict[str, Any]:
    with workspace_scope(context.actor.workspace_id):
        backtest = backtests_of(context.actor).filter(pk=given.backtest).first()
        known = backtest and _end(context, Window(), backtest.datasets)
        if backtest is None or (known and backtest.last_day > known):
            raise NotFound("There is no such backtest, of days that you may know.")
        shown = ("id", "status", "error", "synthetic", "metrics", "warnings")
        return {name: getattr(backtest, name) for name in shown}


def _of_an_executor(context: ToolContext, given: OfAnExecutor) -> dict[str, Any]:
    with workspace_scope(context.actor.workspace_id):
        dataset = dataset_named(context.actor, given.dataset)
        window = (given.start, _end(context, given, [dataset]))
        trial = prepare_trial(context.actor, given.kind, given.config, dataset.id, *window)
    return {name: value for name, value in trial.run().items() if name not in ("trades", "equity")}


def _end(context: ToolContext, given: Window, datasets: list[Dataset]) -> date | None:
    """The last day whose every bar had closed."""
    if not context.replayed:
        return given.end
    longest = max(length_of(each.interval) or _DAY for each in datasets)
    reach = _DAY if longest < _DAY else longest + 4 * _DAY * (longest.days >= 28) + _DAY
    return min(given.end or date.max, (context.as_of - reach).date())


TOOLS: list[Tool] = [
    Tool(
        "run_backtest",
        f"Backtest a code agent. If it takes over {PATIENCE_SECONDS} seconds, use read_backtest.",
        OfAnAgent,
        _of_an_agent,
    ),
    Tool("read_backtest", "Read a backtest's status and figures.", BacktestId, _read, EVERYWHERE),
    Tool(
        "backtest_executor",
        "Play an executor's config on a dataset, from the first bar's close. It stores nothing.",
        OfAnExecutor,
        _of_an_executor,
        EVERYWHERE,
    ),
]
