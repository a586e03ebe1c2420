"""Has the streams that are in use polled, wakes the runs that wait for them, and monitors books."""

from collections import defaultdict
from uuid import UUID

from django.db.models import Q
from django.utils import timezone

from accounts.events import announce, enqueue
from accounts.locks import trading_lock
from accounts.tenancy import Crossing, across_workspaces, workspace_scope
from agents.models import Run
from agents.playbooks.drawdown import watch_drawdowns
from agents.runtime.control import end_runs
from agents.runtime.lease import wake
from agents.runtime.placement import request_poll
from brokers.models import BrokerAccount
from market.feeds.streams import due_streams, poll, set_aside
from risk.monitor import accounts_with_orders, stakes, watch_over
from risk.notifying import tell_of_stale_feed

# By then the minute's bars have arrived, and its ticks have had the processor first.
_MONITOR_DELAY_SECONDS = 15
_ON_A_FEED = Q(ended_at=None) & ~Q(streams=[])


def request_polls() -> None:
    """A stopped agent's positions and orders still need their prices."""
    with across_workspaces(Crossing.SCHEDULER):
        due = list(due_streams())
        if not due:
            return
        followed = Run.objects.filter(_ON_A_FEED).values_list("streams", flat=True).distinct()
        wanted = {stream_id for streams in followed for stream_id in streams}
        others = [each for each in due if each.pk not in wanted and each.interval == "1m"]
        at_stake = {(stake.feed, stake.symbol) for stake in stakes()} if others else set()
    wanted |= {each.pk for each in others if (each.source, each.symbol) in at_stake}
    for stream in due:
        if stream.pk in wanted:
            request_poll(stream.pk, stream.workspace_id)
        else:
            set_aside(stream.pk, stream.workspace_id)


def poll_and_wake(stream_id: int, workspace_id: UUID | None = None) -> None:
    began, stream = timezone.now(), poll(stream_id, workspace_id)
    if stream is None or stream.closed_through is None:
        return
    with across_workspaces(Crossing.SCHEDULER):
        # Fills are booked beside the first ticks, and for agents on longer bars too.
        if stream.interval == "1m" and stream.received_at and stream.received_at >= began:
            for ids in accounts_with_orders(stream.source, stream.symbol):
                enqueue("risk.catch_up", *ids)
        waiting = Run.objects.filter(
            ended_at=None, awaits__lte=stream.closed_through, streams__contains=[stream_id]
        )
        wake(waiting)


def request_monitoring() -> None:
    with across_workspaces(Crossing.SCHEDULER):
        workspaces = set(Run.objects.filter(_ON_A_FEED).values_list("workspace_id", flat=True))
        workspaces |= {stake.workspace_id for stake in stakes()}
    for workspace_id in workspaces:
        enqueue("agents.monitor_workspace", workspace_id, after_seconds=_MONITOR_DELAY_SECONDS)


def ticks_come_first() -> bool:
    """For work that can wait: whether a minute's bars are being decided just now."""
    if timezone.now().second >= _MONITOR_DELAY_SECONDS:
        return False
    with across_workspaces(Crossing.SCHEDULER):
        return Run.objects.filter(_ON_A_FEED).exists()


def monitor(workspace_id: UUID) -> None:
    symbols: dict[UUID, set[str]] = defaultdict(set)
    with workspace_scope(workspace_id):
        runs = Run.objects.filter(_ON_A_FEED)
        for account_id, followed in runs.values_list("book__account_id", "book__symbols"):
            symbols[account_id].update(followed)
        for stake in stakes(workspace_id):
            symbols[stake.account_id].add(stake.symbol)
        accounts = list(BrokerAccount.objects.filter(pk__in=symbols))
    for account in accounts:
        if ruined := watch_over(account, symbols[account.id]):
            with trading_lock(workspace_id):
                end_runs(Run.objects.filter(book__in=ruined), "Its book was liquidated")
    watch_drawdowns(workspace_id)
    for account in accounts:
        tell_of_stale_feed(account, symbols[account.id])
    announce(workspace_id, "clock")
