"""Walks a candidate forward through the cycle's folds, each from flat and one bar at a time."""

import hashlib
from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from accounts.errors import Conflict
from accounts.tenancy import workspace_scope
from agents.library.pins import contents_of
from agents.llm.errors import MalformedReply
from agents.personas.persona import Persona
from agents.personas.thinking import Mind, think
from agents.sandbox.limits import Limits
from backtests.engine.feed import Feed
from backtests.engine.gating import RiskRules
from backtests.engine.metrics import Floats, Metrics
from backtests.engine.replay import Replay
from backtests.engine.run import figures_of
from backtests.engine.transports import Job
from backtests.engine.validation.periods import Periods
from backtests.engine.validation.unseen import run_unseen
from backtests.evolution.adviser import Adviser
from backtests.evolution.models import Candidate, Cycle
from backtests.models import Backtest
from backtests.personas.stage import Stage
from brokers.core.terms import Terms
from market.core.series import Series
from market.core.times import from_datetime
from market.models import Dataset
from memory.recall import Recall

# Memories would be of the reflection's data, and would hide what the policy alone does.
_NO_MEMORIES = Recall([], [], [], fell_back=False)


class Track:
    """Make it in the workspace's scope, and use it outside."""

    def __init__(self, cycle: Cycle) -> None:
        self._cycle, self._terms = cycle, Terms.parse(cycle.terms["settings"])
        self._datasets = [_dataset(each) for each in cycle.prices]
        self._feed = Feed([each.load() for each in self._datasets])
        ends = [from_datetime(each) for each in (cycle.tested_from, cycle.tested_to)]
        self._first, last = map(int, self._feed.times.searchsorted(ends))
        times = self._feed.times[self._first : last + 1]
        self.periods = Periods(times, float(self._terms.risk_free))
        folds = cycle.config.folds
        edges = (len(self.periods) * number // folds for number in range(folds + 1))
        self._spans = [range(*each) for each in pairwise(edges)]
        self._library = contents_of(cycle.library)

    def run_fold(
        self, candidate: Candidate, adviser: Adviser | None, check_in: Callable[[], None]
    ) -> dict[str, Any]:
        """Its next one. Raises AgentError or ModelError."""
        span = self._spans[len(candidate.folds)]
        steps = range(*(self._first + self.periods.edges[[span.start, span.stop]]))
        unreadable = 0
        if adviser:
            replay, unreadable = self._play(candidate.value["policy"], steps, adviser, check_in)
        else:
            replay = self._run(candidate.value["params"], steps, check_in)
        returns = self.periods.returns(figures_of(replay)[0], float(self._terms.capital), span)
        trades = replay.simulator.trades
        acts = [(t.symbol, t.side, t.entry_time, t.exit_time, float(t.quantity)) for t in trades]
        return {
            "returns": returns.tolist(),
            "trades": len(trades),
            "wins": sum(each.pnl > 0 for each in trades),
            "unreadable": unreadable,
            "digest": hashlib.sha256(repr(acts).encode()).hexdigest(),
        }

    def metrics(self, candidate: Candidate) -> Metrics:
        trades, wins, unreadable = (
            sum(fold[name] for fold in candidate.folds) for name in ("trades", "wins", "unreadable")
        )
        return self.periods.figures(stitched(candidate)) | {
            "trade_count": trades,
            "win_rate": wins / trades if trades else None,
            "unreadable_replies": unreadable,
        }

    def _run(self, params: dict[str, Any], steps: range, check_in: Callable[[], None]) -> Replay:
        cycle, limits = self._cycle, Limits.from_environment()
        envelope, goals = cycle.terms["envelope"], cycle.terms["goals"]
        rules = RiskRules(envelope, goals) if envelope or goals else None
        job = Job(cycle.version.code, self._feed, self._terms, params, limits, rules, self._library)
        return run_unseen(job, steps, cycle.terms["warmup_bars"], check_in).replay

    def _play(
        self, policy: str, steps: range, adviser: Adviser, check_in: Callable[[], None]
    ) -> tuple[Replay, int]:
        cycle, config, stage = self._cycle, self._cycle.config, self._stage(steps)
        persona = Persona.parse(cycle.version.choices | {"policy": policy})
        mind = Mind(
            replace(persona, summarise_news=False) if config.blind else persona,
            persona.prompt(cycle.version.choices["name"]),
            *(adviser.model, adviser.payer),
            reuse=config.replies == "recorded",
            blind=config.blind,
            check_in=check_in,
        )
        due, unreadable = stage.decision_steps(config.sampling_interval), 0
        while not stage.is_over:
            stage.open()
            if stage.replay.step in due:
                thought = think(mind, stage.situation(stage.time), lambda _: _NO_MEMORIES)
                if thought.failure and not isinstance(thought.failure, MalformedReply):
                    raise thought.failure
                unreadable += thought.failure is not None
                for move in thought.moves:
                    stage.submit(move)
            stage.close()
        return stage.replay, unreadable

    def _stage(self, steps: range) -> Stage:
        cycle, (first, last) = self._cycle, self._feed.times[[steps.start, steps.stop - 1]]
        names = ("settings", "envelope", "goals")
        like = Backtest(dataset=self._datasets[0], **{name: cycle.terms[name] for name in names})
        like.datasets = self._datasets

        def cut(series: Series) -> Series:
            return series[series.time.searchsorted(first) : series.time.searchsorted(last, "right")]

        with workspace_scope(cycle.workspace_id):
            return Stage(like, cut)


def stitched(candidate: Candidate) -> Floats:
    return np.concatenate([fold["returns"] for fold in candidate.folds])


def _dataset(reference: dict[str, str]) -> Dataset:
    if (dataset := Dataset.objects.filter(pk=reference["id"]).first()) is None:
        raise Conflict(f"The dataset {reference['name']} has been deleted.")
    return dataset
