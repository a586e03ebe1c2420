"""A persona's ticks. It has no process to rebuild: its state is its book and its journal."""

from collections.abc import Callable

from django.utils import timezone

from accounts.locks import trading_lock
from agents.personas.persona import Persona
from agents.playbooks.loop import Loop
from agents.runtime.lease import Lease, Rest
from agents.runtime.observation import Observation
from agents.runtime.recording import record
from agents.runtime.replay_clock import ReplayTurns
from brokers.models import BrokerAccount
from risk.live import catch_up
from risk.replay import play_next_bar

# Between looks at a session that waits for something other than its next tick.
_POLL_SECONDS = 5
_LONGEST_SLEEP = 60


class PersonaReplayTick(ReplayTurns):
    """The run's place is saved after the model has answered, so the clock waits for it."""

    def work(self) -> None:
        self._loop = Loop(self._lease)
        self._release(self._play())

    def _next_turn(
        self, account: BrokerAccount, *, is_played: bool, alone: bool
    ) -> Callable[[], None]:
        run = self._run
        if not is_played:
            play_next_bar(account, self._timeline)
        is_due = (run.next_bar - run.first_bar) % _cadence(self._loop) == 0
        run.next_bar += 1
        is_due = is_due and run.next_bar < len(self._timeline)
        if tick := self._loop.turn(account.clock, account.replays[0].interval, is_due=is_due):
            return tick
        record(self._lease, [])
        return lambda: None


class PersonaFeedTick:
    """It decides as it starts, and then on the present, however many bars it has missed.

    The run's `next_bar` counts the bars since its last decision, and `calls` its decisions.
    """

    def __init__(self, lease: Lease, bars: Observation) -> None:
        self._lease, self._run, self._bars, self._loop = lease, lease.run, bars, Loop(lease)

    def work(self) -> None:
        run, bars, loop = self._run, self._bars, self._loop
        bars.require_known_symbols()
        for step in bars.steps:
            run.next_bar += 1
            bars.pass_by(step)
        is_ready = bool(run.places) and not bars.has_more
        if is_ready:
            is_due = bool(loop.frequency) or not run.calls or run.next_bar >= _cadence(loop)
            with trading_lock(run.workspace_id):
                catch_up(run.book.account, run.context["symbols"])
                tick = loop.turn(timezone.now(), bars.streams[0].interval, is_due=is_due)
            if tick:
                run.calls, run.next_bar = run.calls + 1, 0
                tick()
        record(self._lease, [], self._rest() if is_ready else bars.rest())

    def _rest(self) -> Rest:
        session = self._loop.session
        if not session.has_ticks_left or session.is_paused:
            return Rest(_POLL_SECONDS)
        if not self._loop.frequency:
            return self._bars.rest()
        now = timezone.now()
        seconds = ((session.next_tick_at or now) - now).total_seconds()
        # A tick can outlast its frequency, or wait for a price or a reset.
        return Rest(min(seconds, _LONGEST_SLEEP) if seconds > 0 else 1)


def _cadence(loop: Loop) -> int:
    return 1 if loop.frequency else Persona.parse(loop.session.persona.choices).cadence
