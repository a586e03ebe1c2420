"""A signal agent's ticks decide nothing. They keep its prices coming, and finish reversals."""

from collections.abc import Callable

from accounts.locks import trading_lock
from accounts.tenancy import workspace_scope
from agents.models import Run
from agents.runtime.lease import Lease
from agents.runtime.observation import Observation
from agents.runtime.recording import record
from agents.runtime.replay_clock import ReplayTurns
from agents.signals.models import Reversal
from agents.signals.receiving import propose_for, unfilled_actions
from brokers.books import fresh_book
from brokers.models import BrokerAccount
from risk.decisions import intent_from
from risk.live import catch_up
from risk.models import Notice
from risk.replay import play_next_bar


class SignalReplayTick(ReplayTurns):
    def work(self) -> None:
        self._release(self._play())

    def _next_turn(
        self, account: BrokerAccount, *, is_played: bool, alone: bool
    ) -> Callable[[], None]:
        if not is_played:
            play_next_bar(account, self._timeline)
        self._run.next_bar += 1
        record(self._lease, [])
        _tend(self._run)
        return lambda: None


class SignalFeedTick:
    def __init__(self, lease: Lease, bars: Observation) -> None:
        self._lease, self._run, self._bars = lease, lease.run, bars

    def work(self) -> None:
        run, bars = self._run, self._bars
        bars.require_known_symbols()
        for step in bars.steps:
            bars.pass_by(step)
        with workspace_scope(run.workspace_id):
            has_work = (
                bars.may_have_fills or bars.has_notices or Reversal.objects.filter(run=run).exists()
            )
        if has_work:
            with trading_lock(run.workspace_id):
                self._lease.save()
                catch_up(fresh_book(run.book_id).account, run.context["symbols"])
                _tend(run)
        record(self._lease, [], bars.rest())


def _tend(run: Run) -> None:
    """Call it under the trading lock. If an exit came to nothing, its entry is dropped."""
    Notice.objects.filter(book=run.book_id).delete()
    for reversal in Reversal.objects.filter(run=run, run__ended_at=None):
        book = fresh_book(run.book_id)
        if unfilled_actions(book, reversal.symbol):
            continue
        reversal.delete()
        # The gate holds it, and says why, if the position is still there.
        propose_for(reversal.alert_id, book, reversal.symbol, intent_from(reversal.intent))
