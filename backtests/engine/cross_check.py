"""Repeats a run by the other transport. Honest, deterministic agents give the same signals."""

from collections.abc import Callable
from itertools import zip_longest

from agents.sandbox.errors import AgentError
from backtests.engine.transports import Job, Pass
from market.core.times import iso_time

# A fast run is repeated sealed over this many timestamps. A sealed run is repeated in full.
CHECKED_STEPS = 500

_ADVICE = (
    "The agent is non-deterministic (unseeded random numbers, the clock) or peeks at later bars, "
    "so do not trust this result."
)


class CrossCheck:
    def __init__(self, job: Job, *, of_sealed_run: bool, check_in: Callable[[], None]) -> None:
        self.steps = len(job.feed) if of_sealed_run else min(len(job.feed), CHECKED_STEPS)
        self._of_sealed_run = of_sealed_run
        # The simulator beside the agent has no gate, so a run under one is repeated sealed.
        sealed = not of_sealed_run or job.rules is not None
        self._pass = Pass(job, self.steps, lambda done: check_in(), sealed=sealed)
        self._error: AgentError | None = None

    def close(self) -> None:
        self._pass.close()

    def keep_up(self, fraction: float) -> None:
        """Use the time in which a fast run's agent is busy."""
        if not self._of_sealed_run:
            self._feed_until(int(self.steps * fraction))

    def disagreement(self, main: Pass) -> str | None:
        steps = min(self.steps, main.replay.step)
        self._feed_until(steps)
        if self._error:
            return f"The transports disagree: only one failed. {_ADVICE} {self._error}"
        both = ([s for s in each.signals if s.step < steps] for each in (main, self._pass))
        for pair in zip_longest(*both):
            # The wording of a reason changes no trade.
            acts = [s and (s.step, s.symbol, s.intent._replace(reason="")) for s in pair]
            if acts[0] != acts[1]:
                first = min(signal.step for signal in pair if signal)
                moment = iso_time(main.replay.feed.times.item(first))
                return f"The fast and sealed transports disagree from {moment}. {_ADVICE}"
        return None

    def _feed_until(self, steps: int) -> None:
        if self._error is None and steps > self._pass.replay.step:
            try:
                self._pass.feed_until(steps)
            except AgentError as error:
                self._error = error
