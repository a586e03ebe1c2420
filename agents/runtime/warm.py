"""The sandboxes of running agents. Each is only a cache: the stored calls can rebuild it."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import pairwise
from typing import Any
from uuid import UUID

from accounts.cluster.workers import process_name
from accounts.tenancy import Crossing, across_workspaces, workspace_scope
from agents.library.pins import contents_of
from agents.models import Call, Run
from agents.sandbox.errors import AgentError
from agents.sandbox.limits import Limits
from agents.sandbox.session import AgentBar, AgentSession
from brokers.core.intents import Intent
from risk.decisions import intent_json

# The limit on a whole backtest would also end a long-lived process.
_A_CENTURY = 100 * 365 * 86_400
_CALLS_PER_READ = 1_000
KEPT_OUTPUT = 20_000

_idle: dict[UUID, "WarmAgent"] = {}
_idle_lock = threading.Lock()


class WarmAgent:
    def __init__(self) -> None:
        self.calls = 0
        self.while_waiting: Callable[[], None] = lambda: None
        limits = replace(Limits.from_environment(), run_seconds=_A_CENTURY)
        self.session = AgentSession(limits, lambda: self.while_waiting())
        self.started = False
        self._output_size = 0

    def feed(self, bar: AgentBar, callbacks: list[Any]) -> Intent | None:
        return self.feed_together([bar], callbacks)[0]

    def feed_together(self, bars: Sequence[AgentBar], callbacks: list[Any]) -> list[Intent | None]:
        """In one round trip, so only for bars whose signals will place no order."""
        self.calls += len(bars)
        answer = self.session.step(bars, callbacks)
        if answer.error:
            bar = bars[answer.row]
            raise answer.error.at(f"At the {bar.symbol} bar of {bar.timestamp}")
        return list(map(dict(answer.intents).get, range(len(bars))))

    @property
    def output(self) -> str:
        return self.session.output[-KEPT_OUTPUT:]

    def has_printed(self) -> bool:
        """Since this was last asked."""
        before, self._output_size = self._output_size, self.session.output_size
        return before != self._output_size

    def catch_up(self, run: Run) -> None:
        """Feed it the calls that it lacks. Their orders were placed long ago, and are not again."""
        if not self.started:
            with workspace_scope(run.workspace_id):
                stored = Run.objects.select_related("version", "library").get(pk=run.pk)
            library = contents_of(stored.library)
            self.session.start(stored.version.code, run.context, library=library)
            self.started = True
        while self.calls < run.calls:
            with workspace_scope(run.workspace_id):
                missed = Call.objects.filter(run=run, number__gte=self.calls).order_by("number")
                calls = list(missed[:_CALLS_PER_READ])
            breaks = [0, *(n for n, call in enumerate(calls) if n and call.callbacks), len(calls)]
            for start, stop in pairwise(breaks):
                self._repeat(calls[start:stop])

    def _repeat(self, calls: list[Call]) -> None:
        bars = [AgentBar(*call.bar) for call in calls]
        for call, intent in zip(calls, self.feed_together(bars, calls[0].callbacks), strict=True):
            if signal_json(intent) != call.signal:
                raise AgentError(
                    f"After a restart, the agent gave another signal for the bar of {call.bar[0]}, "
                    "so its state cannot be restored. It is non-deterministic (unseeded random "
                    "numbers, the clock). Its positions and stops stand."
                )


def signal_json(intent: Intent | None) -> dict[str, str]:
    return {} if not intent or intent.changes_nothing else intent_json(intent._replace(reason=""))


@contextmanager
def warm_agent(run: Run, while_waiting: Callable[[], None]) -> Iterator[WarmAgent]:
    """Any error discards the process, as it may have seen a bar that was not recorded."""
    with _idle_lock:
        warm = _idle.pop(run.id, None)
    if warm and (warm.calls > run.calls or not warm.session.is_alive):
        warm.session.close()
        warm = None
    warm = warm or WarmAgent()
    warm.while_waiting = while_waiting
    try:
        warm.catch_up(run)
        yield warm
    except BaseException as error:
        if isinstance(error, AgentError):
            error.output = warm.session.output
        warm.session.close()
        raise
    with _idle_lock:
        other, _idle[run.id] = _idle.get(run.id), warm
    if other:
        other.session.close()


def discard(run_id: UUID) -> None:
    with _idle_lock:
        warm = _idle.pop(run_id, None)
    if warm:
        warm.session.close()


def discard_departed() -> None:
    """Those whose run has moved to another worker, or ended without our hearing of it."""
    held = set(_idle)
    with across_workspaces(Crossing.SCHEDULER):
        ours = Run.objects.filter(ended_at=None, worker=process_name())
        held -= set(ours.values_list("id", flat=True))
    for run_id in held:
        discard(run_id)
