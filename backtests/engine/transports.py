"""One pass of an agent over a feed, by the fast transport or the sealed one."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from agents.sandbox.errors import AgentError
from agents.sandbox.limits import Limits
from agents.sandbox.session import AgentSession, Answer
from backtests.engine.feed import Block, Feed
from backtests.engine.replay import Replay
from brokers.core.events import callback_for
from brokers.core.intents import Intent
from brokers.core.terms import Terms
from market.core.times import iso_time

_SNAPSHOTS = 100
_SNAPSHOT_BYTES = 2_000_000
_BLOCK_BARS = 8_192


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
    started: float = field(default_factory=time.monotonic)

    @property
    def context(self) -> dict[str, Any]:
        return {
            "mode": "backtest",
            "symbol": self.feed.symbols[0],
            "symbols": self.feed.symbols,
            "initial_capital": float(self.terms.capital),
            "fee_rate": float(self.terms.fee),
            "params": self.params,
        }


class Pass:
    """Feeds the first `steps` steps, and keeps the signals of the first `remembered` steps.

    `on_progress` gets the number of steps done. It is called often, and may raise to stop.
    """

    def __init__(
        self, job: Job, steps: int, remembered: int, on_progress: Callable[[int], None]
    ) -> None:
        self.replay = Replay(job.feed, job.terms)
        self.signals: list[Signal] = []
        self.snapshots: list[Snapshot] = []
        self.final_state: dict[str, Any] | None = None
        self.snapshots_dropped = False
        self.unknown_keys: set[str] = set()
        self.output = ""
        # In blocks, the agent can have seen bars after the one that ended the run.
        self.ran_ahead = False
        self._job = job
        self._steps = steps
        self._remembered = remembered
        self._on_progress = on_progress
        self._snapshot_every = -(-len(job.feed) // _SNAPSHOTS)
        self._snapshot_room = _SNAPSHOT_BYTES

    def run(self, *, sealed: bool) -> "Pass":
        job = self._job
        shadow = {"terms": job.terms.to_json(), "last_times": job.feed.last_times}
        with AgentSession(job.limits, self._check_in) as session:
            session.start(job.code, job.context, None if sealed else shadow)
            if sealed:
                while self.replay.step < self._steps and not self.replay.simulator.liquidated:
                    self._feed_step(session)
            else:
                self._feed_blocks(session)
            if self.replay.simulator.liquidated and not self.ran_ahead:
                self._keep_last_state(session)
            self.output, self.unknown_keys = session.output, session.unknown_keys
        return self

    def _feed_step(self, session: AgentSession) -> None:
        replay, step = self.replay, self.replay.step
        replay.open()
        bars = replay.feed.agent_bars(step)
        callbacks = [callback_for(event) for event in replay.simulator.take_events()]
        answer = session.step(bars, callbacks, snapshot=self._wants_snapshot(step + 1))
        if answer.error:
            raise self._at_bar(answer.error, step, bars[answer.row].symbol)
        for row, intent in answer.intents:
            self._signal(step, bars[row].symbol, intent)
        replay.close_before(step + 1)
        self._keep_state(answer, step + 1)
        self._check_in()

    def _feed_blocks(self, session: AgentSession) -> None:
        """The agent works on each block while the one before it is replayed here."""
        block = self._block_from(0)
        self._send(session, block)
        while block is not None and not self.replay.simulator.liquidated:
            following = self._block_from(block.stop)
            answer = session.answer()
            if not answer.error:
                self._send(session, following)
            self._replay_block(block, answer)
            self._check_in()
            block = following
        self.ran_ahead = self.replay.step < self._steps

    def _block_from(self, start: int) -> Block | None:
        feed = self.replay.feed
        next_snapshot = (start // self._snapshot_every + 1) * self._snapshot_every
        stop = min(self._steps, next_snapshot, start + max(1, _BLOCK_BARS // len(feed.symbols)))
        return Block(feed, start, stop) if start < stop else None

    def _send(self, session: AgentSession, block: Block | None) -> None:
        if block is not None:
            session.send_block(len(block), block.packed, snapshot=self._wants_snapshot(block.stop))

    def _replay_block(self, block: Block, answer: Answer) -> None:
        replay, symbols = self.replay, self.replay.feed.symbols
        failed_step = block.steps.item(answer.row)
        stop = failed_step if answer.error else block.stop
        for row, intent in answer.intents:
            if (step := block.steps.item(row)) < stop:
                self._signal(step, symbols[block.owners.item(row)], intent)
        replay.close_before(stop)
        replay.simulator.events.clear()
        if answer.error and not replay.simulator.liquidated:
            raise self._at_bar(answer.error, failed_step, symbols[block.owners.item(answer.row)])
        if replay.step == block.stop:
            self._keep_state(answer, block.stop)

    def _signal(self, step: int, symbol: str, intent: Intent) -> None:
        if step < self._remembered and not intent.changes_nothing:
            self.signals.append(Signal(step, symbol, intent))
        self.replay.signal(step, symbol, intent)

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
