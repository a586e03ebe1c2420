"""An optimisation's data, loaded once, and its pieces of work: the trials, then the folds."""

import math
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from agents.sandbox.errors import AgentError
from agents.sandbox.limits import Limits
from agents.sandbox.session import AgentSession
from backtests.engine.feed import Block, Feed, blocks_of
from backtests.engine.metrics import Floats
from backtests.engine.run import figures_of
from backtests.engine.transports import Job, Pass
from backtests.engine.validation.periods import Periods, packed, unpacked
from backtests.engine.validation.plan import MOST_BARS, BadPlan, Plan, Point
from backtests.engine.validation.search import next_places, point_at
from backtests.engine.validation.statistics import sharpes
from backtests.engine.validation.unseen import growth_by_cost, run_unseen
from brokers.core.terms import Terms
from market.core.series import Series

# A sandbox's processor time is limited, so trials share one for only so long.
_SANDBOX_SECONDS = 10
_KEPT_BARS = 500_000
_KEPT_METRICS = ("total_return", "sharpe", "max_drawdown", "trade_count", "win_rate")

CheckIn = Callable[[], None]


@dataclass
class Piece:
    """A trial on all the data, or with a `fold`, that fold's test of its training's winner."""

    place: Sequence[int]
    fold: int | None = None
    metrics: dict[str, Any] = field(default_factory=dict)
    returns: bytes = b""
    error: str = ""


class Study:
    """Several threads may work on it at once."""

    def __init__(
        self,
        code: str,
        all_series: Sequence[Series],
        terms: Terms,
        params: Point,
        plan: Plan,
        library: dict[str, Any] | None = None,
    ) -> None:
        if (bars := sum(map(len, all_series))) > MOST_BARS:
            raise BadPlan("start", f"That is {bars:,} bars, and the limit is {MOST_BARS:,}.")
        self.plan, self.all_series, self.feed = plan, all_series, Feed(all_series)
        self.periods = Periods(self.feed.times, float(terms.risk_free))
        self.folds = plan.split(len(self.periods))
        self._job = Job(code, self.feed, terms, params, Limits.from_environment(), library=library)
        self._is_small = bars <= _KEPT_BARS

    def job(self, place: Sequence[int]) -> Job:
        params = self._job.params | point_at(self.plan, place)
        return replace(self._job, params=params, started=time.monotonic())

    def excess(self, trials: Sequence[Piece]) -> Floats:
        return self.periods.excess(np.array([unpacked(each.returns) for each in trials]))

    def next_pieces(self, done: Sequence[Piece]) -> list[Piece]:
        """Once all that it gave before are done. Empty when there is only the conclusion left."""
        if len(done) < self.plan.trial_count:
            scores = {tuple(each.place): self._score(each) for each in done}
            return [Piece(place) for place in next_places(self.plan, scores)]
        ran = [each for each in done if not each.error]
        if len(done) > self.plan.trial_count or not ran:
            return []
        excess = self.excess(ran)
        winners = (
            sharpes(excess[:, train.start : train.stop], -math.inf).argmax()
            for train, _ in self.folds
        )
        return [Piece(ran[winner].place, number) for number, winner in enumerate(winners)]

    def work(self, pieces: Iterable[Piece], check_in: CheckIn) -> Generator[Piece, None, None]:
        """Fills each in. An agent's failure becomes the piece's `error`."""
        bench = _Bench(self._job.limits, check_in)
        try:
            for piece in pieces:
                try:
                    if piece.fold is None:
                        self._try(piece, bench)
                    else:
                        self._test(piece, self.folds[piece.fold].test, check_in)
                except AgentError as error:
                    piece.error = error.log
                    bench.close()
                yield piece
        finally:
            bench.close()

    def _score(self, trial: Piece) -> float | None:
        """By the first training window alone, or the choice of trials would know the tests."""
        if trial.error:
            return None
        score = sharpes(self.excess([trial])[0, : self.folds[0].train.stop], math.nan).item()
        return None if math.isnan(score) else score

    @cached_property
    def _kept_blocks(self) -> list[Block]:
        return list(blocks_of(self.feed, len(self.feed)))

    def _try(self, piece: Piece, bench: "_Bench") -> None:
        job, steps = self.job(piece.place), len(self.feed)
        blocks = self._kept_blocks if self._is_small else blocks_of(self.feed, steps)
        trial = _Trial(job, bench, blocks)
        trial.feed_until(steps)
        if trial.ran_ahead:
            bench.close()  # It still owes answers.
        equity, metrics = figures_of(trial.replay)
        piece.metrics = {name: metrics[name] for name in _KEPT_METRICS}
        piece.returns = packed(self.periods.returns(equity, float(job.terms.capital)))

    def _test(self, piece: Piece, span: range, check_in: CheckIn) -> None:
        job, edges = self.job(piece.place), self.periods.edges
        steps = range(edges[span.start], edges[span.stop])
        run = run_unseen(job, steps, self.plan.warmup_bars, check_in)
        equity, metrics = figures_of(run.replay)
        piece.metrics = {"trade_count": metrics["trade_count"], "growth": growth_by_cost(run)}
        piece.returns = packed(self.periods.returns(equity, float(job.terms.capital), span))


class _Bench:
    """One sandbox for several trials, since starting it takes longer than a short trial does."""

    def __init__(self, limits: Limits, check_in: CheckIn) -> None:
        self._limits, self.check_in = limits, check_in
        self._session: AgentSession | None = None
        self._until = 0.0

    def session(self) -> AgentSession:
        if self._session is None or time.monotonic() > self._until:
            self.close()
            self._session = AgentSession(self._limits, self.check_in)
            self._until = time.monotonic() + min(_SANDBOX_SECONDS, self._limits.start_seconds)
        return self._session

    def close(self) -> None:
        if self._session:
            self._session.close()
        self._session = None


class _Trial(Pass):
    """A fast pass on blocks that are packed already, with no snapshots."""

    def __init__(self, job: Job, bench: _Bench, blocks: Iterable[Block]) -> None:
        super().__init__(job, 0, lambda _: bench.check_in(), sealed=False, session=bench.session())
        self._blocks = blocks

    def _sent_blocks(self, session: AgentSession) -> Iterator[Block]:
        for block in self._blocks:
            session.send_block(len(block), block.packed)
            yield block

    def _wants_snapshot(self, steps_done: int) -> bool:
        return False
