"""One tick of a run: observe and decide outside any transaction, then record in one, then send."""

import time
from contextlib import suppress
from functools import lru_cache
from typing import Any
from uuid import UUID

from django.conf import settings
from django.utils import timezone

from accounts.events import announce
from accounts.locks import trading_lock
from accounts.tenancy import workspace_scope
from agents.models import Run
from agents.runtime.control import end_runs
from agents.runtime.lease import Lease, LeaseLost
from agents.runtime.recording import Exchange, record
from agents.runtime.warm import WarmAgent, discard, warm_agent
from agents.sandbox.errors import AgentError, SandboxUnavailable
from agents.sandbox.session import AgentBar
from brokers.models import BrokerAccount
from market.core.series import Series
from risk.dispatch import UNSETTLED, dispatch_account
from risk.models import Decision, Notice
from risk.replay import liquidate_ruined, play_next_bar, play_quiet_bars, quiet_bars_due

# A fast replay plays many bars in a tick, but gives its thread up after this long.
_SLICE_SECONDS = 0.5
_LONGEST_SLEEP = 30
_POLL_SECONDS = 0.02
_KEPT_OUTPUT = 20_000


class _RunEnded(Exception):
    pass


class _Overtaken(Exception):
    """The agent saw bars that now cannot be played as they were, so its process is rebuilt."""


def tick(workspace_id: UUID, run_id: UUID, epoch: int) -> None:
    lease = Lease.take(workspace_id, run_id, epoch) if settings.RUNTIME_ENABLED else None
    if lease is None:
        with workspace_scope(workspace_id):
            if not Run.objects.filter(pk=run_id, ended_at=None).exists():
                discard(run_id)
        return
    try:
        with warm_agent(lease.run, lease.keep) as agent:
            pause = _Tick(lease, agent).work()
            output = agent.session.output[-_KEPT_OUTPUT:]
        lease.release(pause, output=output)
        announce(workspace_id, "clock")
    except _Overtaken:
        with suppress(LeaseLost):
            lease.release(0)
    except (LeaseLost, _RunEnded):
        discard(run_id)
    except AgentError as error:
        _fail(lease.run, error.log, error.output)
    except SandboxUnavailable as error:
        _fail(lease.run, str(error), "")


class _Tick:
    def __init__(self, lease: Lease, agent: WarmAgent) -> None:
        self._lease, self._run, self._agent = lease, lease.run, agent
        self._ids = (self._run.workspace_id, self._run.book.account_id)
        self._series = _replayed_series(*self._ids)
        self._began = time.monotonic()
        # Quiet bars that the agent may be fed before the clock is moved past them.
        self._stretch = 0
        self._footing: object = None

    def work(self) -> float:
        """Gives the seconds until there will be more to do."""
        while not self._is_over():
            with trading_lock(self._run.workspace_id):
                pause = self._move_clock()
                notices = [] if pause else list(self._run.book.notices.order_by("id"))
            if pause is None:
                self._decide_ahead(self._stretch) if self._stretch else self._decide(notices)
                continue
            dispatch_account(*self._ids)
            if self._has_ended():
                raise _RunEnded
            return pause
        return 0

    def _move_clock(self) -> float | None:
        """None if there is a bar for this run, and otherwise how long to wait for one."""
        self._stretch = 0
        account = self._account()
        runs = Run.objects.filter(book__account=account, ended_at=None)
        places = dict(runs.values_list("id", "next_bar"))
        if self._run.id not in places:
            return _POLL_SECONDS
        if self._run.next_bar < account.bars_played:
            return None
        if min(places.values()) < account.bars_played or account.orders.filter(UNSETTLED).exists():
            return max(_POLL_SECONDS, min(1, 0.5 / account.bars_per_second))
        if ruined := liquidate_ruined(account):
            end_runs(runs.filter(book__in=ruined), "Its book was liquidated")
            return _POLL_SECONDS
        if account.bars_played == len(self._series):
            end_runs(runs, "The replay reached the end of its data")
            return _POLL_SECONDS
        early = (account.next_bar_at - timezone.now()).total_seconds() if account.next_bar_at else 0
        if early > 0:
            return min(early, _LONGEST_SLEEP)
        if len(places) == 1 and not self._run.book.notices.exists():
            self._stretch = quiet_bars_due(account, self._series)
        if self._stretch:
            self._footing = self._footing_now()
        else:
            play_next_bar(account, self._series)
        return None

    def _decide(self, notices: list[Notice]) -> None:
        run = self._run
        notices = [] if run.next_bar < run.first_bar else notices
        exchange = self._feed(run.next_bar, [(each.method, each.argument) for each in notices])
        with trading_lock(run.workspace_id):
            decision = record(self._lease, [exchange], len(self._series))
            Notice.objects.filter(pk__in=[notice.pk for notice in notices]).delete()
        self._send(decision)

    def _decide_ahead(self, most: int) -> None:
        """Up to the agent's next signal, in one transaction, which is what makes a replay fast."""
        exchanges: list[Exchange] = []
        for place in range(self._run.next_bar, self._run.next_bar + most):
            exchanges.append(self._feed(place, []))
            if not exchanges[-1].is_plain_hold or self._is_over():
                break
        with trading_lock(self._run.workspace_id):
            if self._footing_now() != self._footing:
                raise _Overtaken
            play_quiet_bars(self._account(), self._series, len(exchanges))
            decision = record(self._lease, exchanges, len(self._series))
        self._send(decision)

    def _footing_now(self) -> object:
        """All that made the stretch quiet. A person's order, or another agent, would change it."""
        account = self._account()
        runs = Run.objects.filter(book__account=account, ended_at=None)
        return account.bars_played, account.orders.count(), list(runs.values_list("id"))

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

    def _has_ended(self) -> bool:
        with workspace_scope(self._run.workspace_id):
            ended = Run.objects.filter(pk=self._run.pk).exclude(ended_at=None)
            return bool(ended.update(output=self._agent.session.output[-_KEPT_OUTPUT:]))


@lru_cache(maxsize=16)
def _replayed_series(workspace_id: UUID, account_id: UUID) -> Series:
    with workspace_scope(workspace_id):
        series: Series = BrokerAccount.objects.get(pk=account_id).replay.load()
    return series


def _fail(run: Run, log: str, output: str) -> None:
    with trading_lock(run.workspace_id):
        held = Run.objects.filter(pk=run.pk, epoch=run.epoch)
        held.update(output=output[-_KEPT_OUTPUT:])
        end_runs(held, "It failed", log)
