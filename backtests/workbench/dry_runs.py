"""Dry runs happen in the web process, where no backtest is queued ahead of them."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from accounts.access import Actor, Permission
from accounts.errors import Conflict, Invalid
from accounts.text import checked_json_object
from agents.checks import checked_code, checked_terms, merged_settings, params_to_run
from agents.library.pins import library_to_run
from agents.models import Agent
from agents.sandbox.errors import SandboxUnavailable
from agents.sandbox.limits import Limits
from backtests.engine.dry_run import dry_run
from backtests.engine.feed import Feed
from backtests.engine.transports import Job
from market.actions import datasets_of
from market.core.series import Series
from market.models import Dataset
from market.portfolios import check_portfolio

USUAL_BARS = 500
MOST_BARS = 5_000
AT_ONCE = 8
AT_ONCE_IN_A_WORKSPACE = 2

_under_way: list[UUID] = []
_lock = threading.Lock()


@dataclass(frozen=True)
class DryRun:
    workspace_id: UUID
    job: Job
    datasets: list[Dataset]

    def run(self) -> dict[str, Any]:
        """It waits for the agent, so call it outside any transaction."""
        try:
            with _turn(self.workspace_id):
                outcome = dry_run(self.job)
        except SandboxUnavailable as error:
            raise Conflict(str(error)) from None
        return outcome | {
            "synthetic": any(each.synthetic for each in self.datasets),
            "warnings": [
                *(w for each in self.datasets for w in each.warnings),
                *outcome["warnings"],
            ],
        }


def prepare_dry_run(
    actor: Actor,
    agent_id: UUID,
    *dataset_ids: object,
    code: str | None = None,
    params: Any = None,
    over_saved_params: bool = True,
    settings: Mapping[str, Any] | None = None,
    bars: int = USUAL_BARS,
) -> DryRun:
    """Reads all that it needs, and stores nothing. Without `code`, it is of the saved code."""
    agent = Agent.objects.fetch(actor.workspace_id, agent_id)
    actor.require(Permission.TRADE)
    if agent.is_persona:
        raise Conflict("A persona has no code to run. Use its research desk, or a backtest.")
    if agent.is_signal:
        raise Conflict("A signal agent has no code to run. Try its alerts on a paper account.")
    if not 2 <= bars <= MOST_BARS:
        raise Invalid("bars", f"Choose from 2 to {MOST_BARS:,} bars.")
    code = agent.current_version.code if code is None else checked_code(code)
    given = checked_json_object("params", {} if params is None else params)
    params = params_to_run(code, agent.params | given if over_saved_params else given)
    terms = checked_terms(merged_settings(agent.settings | {"sizing": "signal"}, settings or {}))
    library = library_to_run(agent, code)
    datasets = _chosen(actor, agent, dataset_ids)
    feed = Feed(_recent(datasets, bars))
    job = Job(code, feed, terms, params, Limits.from_environment(), library=library)
    return DryRun(actor.workspace_id, job, datasets)


def _chosen(actor: Actor, agent: Agent, ids: tuple[object, ...]) -> list[Dataset]:
    known = datasets_of(actor)
    datasets = list(dict.fromkeys(Dataset.objects.fetch(actor.workspace_id, each) for each in ids))
    for symbol in () if ids else dict.fromkeys(agent.symbols):
        if (found := known.filter(symbol=symbol).first()) is None:
            raise Invalid("dataset", f"No dataset holds {symbol}. Choose one.")
        datasets.append(found)
    check_portfolio(datasets := datasets or [known[0]])
    return datasets


def _recent(datasets: list[Dataset], bars: int) -> list[Series]:
    """The latest of the first to end, and the others' bars of the same time."""
    first = min(datasets, key=lambda each: each.last_time)
    times = first.load_recent(bars).time
    all_series = []
    for dataset in datasets:
        series = dataset.load_recent(bars) if dataset is first else dataset.load()
        rows = slice(
            series.time.searchsorted(times[0]), series.time.searchsorted(times[-1], "right")
        )
        if not len(series := series[rows]):
            raise Invalid("datasets", f"{dataset} has no bars among the latest of {first}.")
        all_series.append(series)
    return all_series


@contextmanager
def _turn(workspace_id: UUID) -> Iterator[None]:
    with _lock:
        if len(_under_way) >= AT_ONCE or _under_way.count(workspace_id) >= AT_ONCE_IN_A_WORKSPACE:
            raise Conflict("Too many dry runs are under way. Try again in a few seconds.")
        _under_way.append(workspace_id)
    try:
        yield
    finally:
        with _lock:
            _under_way.remove(workspace_id)
