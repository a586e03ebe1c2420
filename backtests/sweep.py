"""Finds the backtests that a dead worker or a lost message left behind."""

from datetime import timedelta

from django.db.models import Q
from django.db.models.functions import Now

from accounts.tenancy import Crossing, across_workspaces, workspace_scope
from backtests.actions import end_backtest, wake_worker
from backtests.models import Backtest, BacktestStatus

SILENT_WORKER = timedelta(seconds=15)
LOST_MESSAGE = timedelta(seconds=20)
# In a long queue nothing is lost, so waking workers for all of it would only lengthen it.
_WAKE_UPS_PER_SWEEP = 8


def sweep() -> None:
    silent = Q(status=BacktestStatus.RUNNING, heartbeat_at__lt=Now() - SILENT_WORKER)
    waiting = Q(status=BacktestStatus.QUEUED, heartbeat_at__lt=Now() - LOST_MESSAGE)
    with across_workspaces(Crossing.SCHEDULER):
        ids = Backtest.objects.order_by("created_at").values_list("workspace_id", "id")
        overdue = [*ids.filter(silent), *ids.filter(waiting)[:_WAKE_UPS_PER_SWEEP]]
    for workspace_id, backtest_id in overdue:
        with workspace_scope(workspace_id):
            # A worker that is saving a large result holds the row.
            free = Backtest.objects.select_for_update(skip_locked=True).filter(pk=backtest_id)
            if backtest := free.filter(silent).first():
                advice = "" if backtest.is_persona else " Run it again."
                error = f"The worker stopped before the backtest finished.{advice}"
                end_backtest(backtest, BacktestStatus.FAILED, error=error)
            elif backtest := free.filter(waiting).first():
                free.update(heartbeat_at=Now())
                wake_worker(backtest)
