"""A tick on a replay account, whose clock the runs themselves move."""

import time
from functools import lru_cache
from typing import Any, NamedTuple
from uuid import UUID

from django.utils import timezone

from accounts.events import announce
from accounts.locks import trading_lock
from accounts.tenancy import workspace_scope
from agents.models import Run
from agents.runtime.control import end_runs
from agents.runtime.lease import Lease, Rest
from agents.runtime.recording import Exchange, record, submit
from agents.runtime.warm import WarmAgent
from agents.sandbox.session import AgentBar
from brokers.models import BrokerAccount
from market.core.series import Series
from risk.dispatch import UNSETTLED, dispatch_account
from risk.manual import liquidate_ruined
from risk.models import Decision, Notice
from risk.replay import play_next_bar, play_quiet_bars, quiet_bars_due

# A fast replay plays many bars in a tick, but gives its thread up after this long.
_SLICE_SECONDS = 0.5
_LONGEST_SLEEP = 30
_POLL_SECONDS = 0.02


class Overtaken(Exception):
    """The agent saw bars that now cannot be played as they were, so its process is rebuilt."""


class _Stretch(NamedTuple):
    """Quiet bars that the agent may be fed before the clock moves, and all that makes them so."""

    bars: int
    footing: object


class ReplayTick:
    """Make it in the workspace's scope, and call `work` outside any."""

    def __init__(self, lease: Lease) -> None:
        self._lease, self._run = lease, lease.run
        self._ids = (self._run.workspace_id, self._run.book.account_id)

    def work(self, agent: WarmAgent) -> None:
        self._agent, self._series = agent, _replayed_series(*self._ids)
        self._began = time.monotonic()
        rest = self._play()
        with workspace_scope(self._run.workspace_id):
            self._lease.release(rest, output=agent.output)
        announce(self._run.workspace_id, "clock")

    def _play(self) -> Rest:
        while not self._is_over():
            with trading_lock(self._run.workspace_id):
                notices = self._run.book.notices.order_by("id")
                turn = self._move_clock()
                told = list(notices) if turn is None else []
            if isinstance(turn, Rest):
                dispatch_account(*self._ids)
                return turn
            self._decide_ahead(turn) if turn else self._decide(told)
        return Rest(0)

    def _move_clock(self) -> Rest | _Stretch | None:
        """None if there is one bar for this run."""
        account = self._account()
        runs = Run.objects.filter(book__account=account, ended_at=None)
        places = dict(runs.values_list("id", "next_bar"))
        if self._run.id not in places:
            return Rest(0)
        if self._run.next_bar < account.bars_played:
            return None
        if min(places.values()) < account.bars_played or account.orders.filter(UNSETTLED).exists():
            return Rest(max(_POLL_SECONDS, min(1, 0.5 / account.bars_per_second)))
        if ruined := liquidate_ruined(account):
            end_runs(runs.filter(book__in=ruined), "Its book was liquidated")
            return Rest(_POLL_SECONDS)
        if account.bars_played == len(self._series):
            end_runs(runs, "The replay reached the end of its data")
            return Rest(0)
        early = (account.next_bar_at - timezone.now()).total_seconds() if account.next_bar_at else 0
        if early > 0:
            return Rest(min(early, _LONGEST_SLEEP))
        alone = len(places) == 1 and not self._run.book.notices.exists()
        if alone and (quiet := quiet_bars_due(account, self._series)):
            return _Stretch(quiet, _footing(account))
        play_next_bar(account, self._series)
        return None

    def _decide(self, notices: list[Notice]) -> None:
        run = self._run
        notices = [] if run.next_bar < run.first_bar else notices
        exchange = self._feed(run.next_bar, [(each.method, each.argument) for each in notices])
        with trading_lock(run.workspace_id):
            decision = self._record([exchange])
            Notice.objects.filter(pk__in=[notice.pk for notice in notices]).delete()
        self._send(decision)

    def _decide_ahead(self, stretch: _Stretch) -> None:
        """Up to the agent's next signal, in one transaction, which is what makes a replay fast."""
        exchanges: list[Exchange] = []
        for place in range(self._run.next_bar, self._run.next_bar + stretch.bars):
            exchanges.append(self._feed(place, []))
            if not exchanges[-1].is_plain_hold or self._is_over():
                break
        with trading_lock(self._run.workspace_id):
            account = self._account()
            if _footing(account) != stretch.footing:
                raise Overtaken
            play_quiet_bars(account, self._series, len(exchanges))
            decision = self._record(exchanges)
        self._send(decision)

    def _record(self, exchanges: list[Exchange]) -> Decision | None:
        """All but the last are plain holds. Its signal goes to the gate, after the warm-up."""
        run = self._run
        run.next_bar += len(exchanges)
        record(self._lease, exchanges)
        if exchanges[-1].is_plain_hold or run.next_bar <= run.first_bar:
            return None
        ended = run.next_bar == len(self._series)
        return submit(run, exchanges[-1], "The data ended before it could fill" if ended else "")

    def _feed(self, place: int, callbacks: list[Any]) -> Exchange:
        bar = AgentBar(**self._series.bar(place))
        return Exchange(bar, callbacks, self._agent.feed(bar, callbacks))

    def _send(self, decision: Decision | None) -> None:
        if decision and decision.order:
            dispatch_account(*self._ids)

    def _account(self) -> BrokerAccount:
        account: BrokerAccount = BrokerAccount.objects.get(pk=self._run.book.account_id)
        return account

    def _is_over(self) -> bool:
        return time.monotonic() - self._began > _SLICE_SECONDS


def _footing(account: BrokerAccount) -> object:
    """A person's order, or another agent, would change it."""
    runs = Run.objects.filter(book__account=account, ended_at=None)
    return account.bars_played, account.orders.count(), list(runs.values_list("id"))


@lru_cache(maxsize=16)
def _replayed_series(workspace_id: UUID, account_id: UUID) -> Series:
    with workspace_scope(workspace_id):
        dataset = BrokerAccount.objects.get(pk=account_id).replay
        assert dataset is not None
        return dataset.load()
