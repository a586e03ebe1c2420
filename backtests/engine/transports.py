"""One pass of an agent over a feed, by the fast transport or the sealed one."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple

from agents.parameters import resolve
from agents.sandbox.errors import AgentError
from agents.sandbox.limits import Limits
from agents.sandbox.session import AgentSession, Answer
from backtests.engine.feed import BLOCK_BARS, Block, Feed, blocks_of
from backtests.engine.gating import BacktestGate, RiskRules
from backtests.engine.replay import Replay
from brokers.core.events import callback_for
from brokers.core.intents import ENTRIES, Intent
from brokers.core.terms import Terms
from market.core.times import iso_time

_SNAPSHOTS = 100
_SNAPSHOT_BYTES = 2_000_000
_BLOCKS_AHEAD = 2


class Snapshot(NamedTuple):
    time: int
    state: dict[str, Any]


class Signal(NamedTuple):
    step: int
    symbol: str
    intent: Intent


@dataclass(frozen=True)
class Job:
    code: str
    feed: Feed
    terms: Terms
    params: dict[str, Any]
    limits: Limits
    rules: RiskRules | None = None
    library: dict[str, Any] | None = None
    started: float = field(default_factory=time.monotonic)
    mode: str = "backtest"
    # For a sealed pass: the same symbols, from earlier on. What precedes `feed` warms the agent up.
    history: Feed | None = None

    @property
    def context(self) -> dict[str, Any]:
        return {
            "mode": self.mode,
            "symbol": self.feed.symbols[0],
            "symbols": self.feed.symbols,
            "initial_capital": float(self.terms.capital),
            **self.terms.told(),
            "params": resolve(self.code, self.params),
        }


class Pass:
    """Keeps the signals of the first `remembered` steps.

    Its sandbox starts up as soon as it is made, so `close` it even if it never runs.
    `on_progress` gets the number of steps done. It is called often, and may raise to stop.
    """

    def __init__(
        self,
        job: Job,
        remembered: int,
        on_progress: Callable[[int], None],
        *,
        sealed: bool,
        session: AgentSession | None = None,
    ) -> None:
        self.sealed = sealed
        self.replay = Replay(job.feed, job.terms)
        # In blocks, the agent hears of its fills from the simulator beside it.
        self.replay.simulator.reports_fills = sealed
        self.gate = job.rules and BacktestGate(
            job.rules, self.replay.simulator, len(job.feed.symbols)
        )
        self.signals: list[Signal] = []
        self.snapshots: list[Snapshot] = []
        self.final_state: dict[str, Any] | None = None
        self.snapshots_dropped = False
        self.unknown_keys: set[str] = set()
        self.output = ""
        # In blocks, the agent can have seen bars after the one that ended the run.
        self.ran_ahead = False
        self._job = job
        self._steps = 0
        self._remembered = remembered
        self._on_progress = on_progress
        self._snapshot_every = -(-len(job.feed) // _SNAPSHOTS)
        self._snapshot_room = _SNAPSHOT_BYTES
        self._session = session or AgentSession(job.limits, self._check_in)

    def close(self) -> None:
        self._session.close()

    def run(self, steps: int) -> "Pass":
        """Feed the first `steps` steps, and end the agent."""
        with self._session as session:
            self.feed_until(steps)
            if self.replay.simulator.liquidated and not self.ran_ahead:
                self._keep_last_state(session)
            self.output, self.unknown_keys = session.output, session.unknown_keys
        return self

    def feed_until(self, steps: int) -> None:
        job, session = self._job, self._session
        if not self._steps:
            shadow = {"terms": job.terms.to_json(), "last_times": job.feed.last_times}
            session.start(job.code, job.context, None if self.sealed else shadow, job.library)
            if job.history:
                self._warm_up(job.history)
        self._steps = steps
        if not self.sealed:
            self._feed_blocks(session)
        while self.replay.step < steps and not self.replay.simulator.liquidated:
            self._feed_step(session)

    def _warm_up(self, history: Feed) -> None:
        for block in blocks_of(history, int(history.times.searchsorted(self._job.feed.times[0]))):
            self._session.send_block(len(block), block.packed)
            if error := self._session.answer().error:
                raise error.at("While warming up")

    def _feed_step(self, session: AgentSession) -> None:
        replay, step = self.replay, self.replay.step
        prices = replay.open()
        bars = replay.feed.agent_bars(step)
        if self.gate:
            self.gate.mark(replay.feed.times.item(step), prices)
        callbacks = [callback_for(event) for event in replay.simulator.take_events()]
        answer = session.step(bars, callbacks, snapshot=self._wants_snapshot(step + 1))
        if answer.error:
            raise self._at_bar(answer.error, step, bars[answer.row].symbol)
        if self.gate:  # It hears of exits first, as on paper.
            answer.intents.sort(key=lambda each: each[1].action in ENTRIES)
        for row, intent in answer.intents:
            self._signal(step, bars[row].symbol, intent)
        replay.close_before(step + 1)
        if self.gate and self.gate.is_behind and not replay.is_over:
            self.gate.mark(replay.feed.times.item(step), prices)
        self._keep_state(answer, step + 1)
        self._check_in()

    def _feed_blocks(self, session: AgentSession) -> None:
        """Blocks are sent ahead, so that the agent works on while its signals are replayed here."""
        blocks = self._sent_blocks(session)
        waiting = deque(islice(blocks, _BLOCKS_AHEAD))
        while waiting and not self.replay.simulator.liquidated:
            answer = session.answer()
            waiting.extend(islice(blocks, 1))
            self._replay_block(waiting.popleft(), answer)
            self._check_in()
        self.ran_ahead = self.replay.step < self._steps

    def _sent_blocks(self, session: AgentSession) -> Iterator[Block]:
        feed, start = self.replay.feed, self.replay.step
        while start < self._steps:
            next_snapshot = (start // self._snapshot_every + 1) * self._snapshot_every
            stop = min(self._steps, next_snapshot, start + max(1, BLOCK_BARS // len(feed.symbols)))
            block = Block(feed, start, stop)
            session.send_block(len(block), block.packed, snapshot=self._wants_snapshot(stop))
            yield block
            start = stop

    def _replay_block(self, block: Block, answer: Answer) -> None:
        replay, symbols = self.replay, self.replay.feed.symbols
        failed_step = block.steps.item(answer.row)
        stop = failed_step if answer.error else block.stop
        steps, owners = block.steps.data, block.owners.data
        for row, intent in answer.intents:
            if (step := steps[row]) < stop:
                self._signal(step, symbols[owners[row]], intent)
        replay.close_before(stop)
        replay.simulator.events.clear()
        if answer.error and not replay.simulator.liquidated:
            raise self._at_bar(answer.error, failed_step, symbols[owners[answer.row]])
        if replay.step == block.stop:
            self._keep_state(answer, block.stop)

    def _signal(self, step: int, symbol: str, intent: Intent) -> None:
        if intent.changes_nothing:
            return
        if step < self._remembered:
            self.signals.append(Signal(step, symbol, intent))
        if not self.gate or self._ends_early(step, symbol) or self.gate.admits(symbol, intent):
            self.replay.signal(step, symbol, intent)

    def _ends_early(self, step: int, symbol: str) -> bool:
        """Its last signal is never filled, so it must not count against the others' limits."""
        feed = self.replay.feed
        return feed.timeline.last_steps[symbol] == step < len(feed) - 1

    def _wants_snapshot(self, steps_done: int) -> bool:
        due = steps_done % self._snapshot_every == 0 and not self.snapshots_dropped
        return due or steps_done == len(self.replay.feed)

    def _keep_state(self, answer: Answer, steps_done: int) -> None:
        if not self._wants_snapshot(steps_done):
            return
        self.final_state = answer.state
        self._snapshot_room -= answer.state_size
        if answer.state_too_large or self._snapshot_room < 0:
            self.snapshots_dropped = True
        elif answer.state is not None:
            moment = self.replay.feed.times.item(steps_done - 1)
            self.snapshots.append(Snapshot(moment, answer.state))

    def _keep_last_state(self, session: AgentSession) -> None:
        if not self._wants_snapshot(self.replay.step):
            answer = session.step([], snapshot=True)
            if answer.error:
                raise answer.error.at("After the last bar")
            self.final_state = answer.state

    def _at_bar(self, error: AgentError, step: int, symbol: str) -> AgentError:
        return error.at(f"At the {symbol} bar of {iso_time(self.replay.feed.times.item(step))}")

    def _check_in(self) -> None:
        most = self._job.limits.run_seconds
        if time.monotonic() - self._job.started > most:
            raise AgentError(f"The backtest took longer than the time limit of {most:,} seconds.")
        self._on_progress(self.replay.step)
