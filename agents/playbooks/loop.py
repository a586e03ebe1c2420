"""A session on a book: when it thinks, and when it ends."""

from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial

from django.utils import timezone

from accounts.access import Actor
from accounts.errors import OUR_OWN_FAULT
from accounts.locks import trading_lock
from accounts.tenancy import workspace_scope
from agents.models import Run
from agents.personas import trading
from agents.personas.deciding import act_on
from agents.personas.situation import Situation
from agents.playbooks import playing
from agents.playbooks.config import DEFAULT_FREQUENCY
from agents.playbooks.drawdown import risk_state, watch_drawdown
from agents.playbooks.models import Session, TickStatus
from agents.playbooks.occasions import RealTick, Stopped
from agents.runtime.control import end_runs
from agents.runtime.lease import Lease, LeaseLost
from agents.runtime.recording import record
from agents.tools.transcript import Ending
from brokers.core.orders import OPEN, PROTECT
from risk.breakers import trip_breaker
from risk.executors.models import UNFINISHED
from risk.live import catch_up
from risk.models import Guard


class Loop:
    """Of the worker that holds the run's lease."""

    def __init__(self, lease: Lease) -> None:
        self._lease, self._run = lease, lease.run
        with workspace_scope(self._run.workspace_id):
            sessions = Session.objects.select_related(
                "agent", "persona", "playbook", "run", "account"
            )
            session = self.session = sessions.get(run=self._run)
            for tick in session.ticks.filter(number=session.tick_count, status=TickStatus.THINKING):
                playing.interrupt(tick, playing.WORKER_GONE)
        # None follows the persona's cadence, in bars.
        self.frequency = session.settings.frequency_sec
        if session.playbook:
            self.frequency = self.frequency or DEFAULT_FREQUENCY

    def turn(self, now: datetime, interval: str, *, is_due: bool) -> Callable[[], None] | None:
        """Under the lock, with prices caught up. If a tick is due, gives what to do outside it."""
        session, run = self.session, self._run
        self._lease.save()
        if run.ended_at or watch_drawdown(session) or self._is_finished():
            return None
        if not is_due or now < (session.next_tick_at or now) or self._is_idle():
            return None
        seen = trading.book_situation(run.book, run.context["symbols"], interval)
        if not seen.symbols:
            return None
        starter = playing.starter_of(session) if session.playbook else None
        if session.playbook and starter is None:
            self._end(playing.ORPHANED)
            return None
        session.next_tick_at = now + timedelta(seconds=self.frequency) if self.frequency else None
        occasion = RealTick(session, self._lease)
        occasion.tick = playing.open_tick(session, seen, risk_state(session, run.book))
        return partial(self._play, occasion, seen, starter)

    def _play(self, occasion: RealTick, seen: Situation, starter: Actor | None) -> None:
        try:
            if starter:
                self._play_strategy(occasion, seen, starter)
            else:
                self._play_default(occasion, seen)
        except Stopped:
            playing.interrupt(occasion.tick, "The agent was stopped.")
        except LeaseLost:
            playing.interrupt(occasion.tick, "It was killed, or another worker took over.")
            raise
        except Exception:
            playing.interrupt(occasion.tick, OUR_OWN_FAULT)
            raise

    def _play_default(self, occasion: RealTick, seen: Situation) -> None:
        mind, began = playing.mind_of(occasion), timezone.now()
        with self._lease.kept():
            thought = playing.play_default(occasion, mind, seen) if mind else None
        with trading_lock(self._run.workspace_id):
            self._take_stock()
            act_on(self._run, mind, thought, began, occasion.tick.id)
            playing.close_tick(occasion.tick, "" if mind else trading.NO_MODEL)
            self._is_finished()

    def _play_strategy(self, occasion: RealTick, seen: Situation, starter: Actor) -> None:
        mind, book = playing.mind_of(occasion), self._run.book
        with self._lease.kept():
            ending = mind and playing.play_strategy(occasion, mind, seen, starter, book)
        with trading_lock(self._run.workspace_id):
            self._take_stock()
            if ending == Ending.UNAVAILABLE and self.session.trades:
                cause = f"model provider: {occasion.tick.failure}"
                trip_breaker(Guard.objects.get(book=book), cause)
            playing.close_tick(occasion.tick, "" if mind else trading.NO_MODEL)
            self._is_finished()

    def _take_stock(self) -> None:
        record(self._lease, [])
        self._run.book.notices.all().delete()
        catch_up(self._run.book.account)
        if not self._run.ended_at and watch_drawdown(self.session):
            self._lease.save()

    def _is_idle(self) -> bool:
        """A strategy's loop pays for no answer that could lead to no order."""
        session, book = self.session, self._run.book
        if session.is_paused:
            return True
        if session.playbook is None or session.is_experiment or not session.trades:
            return False
        is_tripped = Guard.objects.filter(book=book).exclude(breaker="").exists()
        return is_tripped and not book.positions.exists() and not self._has_work()

    def _is_finished(self) -> bool:
        """Whether it has had its last tick. It then ends as soon as nothing is at work."""
        session = self.session
        if not session.has_ticks_left and not self._has_work():
            ticks = "its one tick" if session.tick_count == 1 else f"its {session.tick_count} ticks"
            self._end(f"It finished {ticks}")
        return not session.has_ticks_left

    def _has_work(self) -> bool:
        orders = self._run.book.orders.filter(status__in=OPEN).exclude(kind=PROTECT)
        executors = self._run.book.executors.filter(status__in=UNFINISHED)
        return self.session.trades and (orders.exists() or executors.exists())

    def _end(self, ending: str) -> None:
        end_runs(Run.objects.filter(pk=self._run.pk), ending)
