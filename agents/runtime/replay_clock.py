"""A replay account's clock, which the ticks of its runs move."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable

from django.utils import timezone

from accounts.events import announce
from accounts.locks import trading_lock
from accounts.tenancy import workspace_scope
from agents.models import Run
from agents.runtime.control import end_runs
from agents.runtime.lease import Lease, Rest
from agents.runtime.replayed import replayed_timeline
from brokers.models import BrokerAccount
from risk.dispatch import UNSETTLED, dispatch_paper
from risk.manual import liquidate_ruined
from risk.replay import retire_ended_symbols

# A fast replay plays many bars in a tick, but gives its thread up after this long.
_SLICE_SECONDS = 0.5
_LONGEST_SLEEP = 30
_POLL_SECONDS = 0.02


class ReplayTurns(ABC):
    def __init__(self, lease: Lease) -> None:
        self._lease, self._run = lease, lease.run
        with workspace_scope(self._run.workspace_id):
            self._ids = (self._run.workspace_id, self._run.book.account_id)

    @abstractmethod
    def work(self) -> None: ...

    @abstractmethod
    def _next_turn(
        self, account: BrokerAccount, *, is_played: bool, alone: bool
    ) -> Callable[[], None]:
        """Under the lock: play the run's next bar unless it is, and give what to do outside."""

    def _play(self) -> Rest:
        self._timeline, self._began = replayed_timeline(*self._ids), time.monotonic()
        while not self._is_over():
            with trading_lock(self._run.workspace_id):
                turn = self._wait_or_turn()
            if isinstance(turn, Rest):
                dispatch_paper(*self._ids)
                return turn
            turn()
        return Rest(0)

    def _release(self, rest: Rest, **fields: str) -> None:
        self._lease.release(rest, **fields)
        announce(self._run.workspace_id, "clock")

    def _wait_or_turn(self) -> Rest | Callable[[], None]:
        account = self._account()
        runs = Run.objects.filter(book__account=account, ended_at=None)
        places = dict(runs.values_list("id", "next_bar"))
        if self._run.id not in places:
            return Rest(0)
        if self._run.next_bar < account.bars_played:
            return self._next_turn(account, is_played=True, alone=len(places) == 1)
        if min(places.values()) < account.bars_played or account.orders.filter(UNSETTLED).exists():
            return Rest(max(_POLL_SECONDS, min(1, 0.5 / account.bars_per_second)))
        if ruined := liquidate_ruined(account):
            end_runs(runs.filter(book__in=ruined), "Its book was liquidated")
            return Rest(_POLL_SECONDS)
        if retire_ended_symbols(account, self._timeline):
            return Rest(0)
        if account.bars_played == len(self._timeline):
            end_runs(runs, "The replay reached the end of its data")
            return Rest(0)
        early = (account.next_bar_at - timezone.now()).total_seconds() if account.next_bar_at else 0
        if early > 0:
            return Rest(min(early, _LONGEST_SLEEP))
        return self._next_turn(account, is_played=False, alone=len(places) == 1)

    def _account(self) -> BrokerAccount:
        account: BrokerAccount = BrokerAccount.objects.get(pk=self._run.book.account_id)
        return account

    def _is_over(self) -> bool:
        return time.monotonic() - self._began > _SLICE_SECONDS
