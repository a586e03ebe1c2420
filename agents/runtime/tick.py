"""One tick of a run: observe and decide outside any transaction, then record in one, then send."""

import time
from functools import lru_cache
from uuid import UUID

from django.conf import settings
from django.utils import timezone

from accounts.events import announce
from accounts.locks import trading_lock
from accounts.tenancy import workspace_scope
from agents.models import Call, Run
from agents.runtime.control import end_runs
from agents.runtime.lease import Lease, LeaseLost
from agents.runtime.warm import WarmAgent, discard, signal_json, warm_agent
from agents.sandbox.errors import AgentError, SandboxUnavailable
from agents.sandbox.session import AgentBar
from brokers.models import BrokerAccount
from market.core.series import Series
from risk.admission import propose
from risk.dispatch import UNSETTLED, dispatch_account
from risk.models import Notice
from risk.replay import liquidate_ruined, play_next_bar

# A fast replay plays many bars in a tick, but gives its thread up after this long.
_SLICE_SECONDS = 0.5
_LONGEST_SLEEP = 30
_POLL_SECONDS = 0.02
_KEPT_OUTPUT = 20_000


class _RunEnded(Exception):
    pass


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

    def work(self) -> float:
        """Gives the seconds until there will be more to do."""
        while time.monotonic() - self._began < _SLICE_SECONDS:
            with trading_lock(self._run.workspace_id):
                pause = self._move_clock()
                notices = [] if pause else list(self._run.book.notices.order_by("id"))
            if pause is None:
                self._decide(notices)
                continue
            dispatch_account(*self._ids)
            if self._has_ended():
                raise _RunEnded
            return pause
        return 0

    def _move_clock(self) -> float | None:
        """None if there is a bar for this run, and otherwise how long to wait for one."""
        account = BrokerAccount.objects.get(pk=self._run.book.account_id)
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
        play_next_bar(account, self._series)
        return None

    def _decide(self, notices: list[Notice]) -> None:
        run = self._run
        warming_up = run.next_bar < run.first_bar
        notices = [] if warming_up else notices
        callbacks = [(notice.method, notice.argument) for notice in notices]
        bar = AgentBar(**self._series.bar(run.next_bar))
        intent = self._agent.feed(bar, callbacks)
        run.calls += 1
        run.next_bar += 1
        decision = None
        with trading_lock(run.workspace_id):
            self._lease.save(calls=run.calls, next_bar=run.next_bar)
            Call.objects.create(
                workspace_id=run.workspace_id,
                run=run,
                number=run.calls - 1,
                bar=bar,
                callbacks=callbacks,
                signal=signal_json(intent),
            )
            if notices:
                Notice.objects.filter(pk__in=[notice.pk for notice in notices]).delete()
            if intent and not warming_up and (intent.reason or not intent.changes_nothing):
                is_last = run.next_bar == len(self._series)
                decision = propose(
                    run.book,
                    bar.symbol,
                    intent,
                    evidence=[{"bar": bar._asdict(), "version": run.version.number}],
                    too_late="The data ended before it could fill" if is_last else "",
                )
        if decision and decision.order:
            dispatch_account(*self._ids)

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
