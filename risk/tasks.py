from datetime import timedelta
from uuid import UUID

from celery import shared_task
from django.utils import timezone

from accounts.events import enqueue
from accounts.locks import trading_lock
from accounts.tenancy import Crossing, across_workspaces
from brokers.models import BrokerAccount, Order
from risk import live
from risk.approvals import expire_approvals
from risk.core.gate import Verdict
from risk.dispatch import UNSETTLED, dispatch_account
from risk.models import Decision

_LEFT_WAITING = timedelta(seconds=2)


@shared_task(name="risk.dispatch")
def dispatch(workspace_id: str, account_id: str) -> None:
    dispatch_account(UUID(workspace_id), UUID(account_id))


@shared_task(name="risk.catch_up")
def catch_up(workspace_id: str, account_id: str) -> None:
    with trading_lock(UUID(workspace_id)):
        live.catch_up(BrokerAccount.objects.get(pk=account_id))


@shared_task(name="risk.sweep")
def sweep() -> None:
    now = timezone.now()
    with across_workspaces(Crossing.SCHEDULER):
        waiting = Order.objects.filter(UNSETTLED, changed_at__lt=now - _LEFT_WAITING)
        accounts = set(waiting.values_list("workspace_id", "account_id"))
        overdue = Decision.objects.filter(verdict=Verdict.PENDING, expires_at__lte=now)
        workspaces = set(overdue.values_list("workspace_id", flat=True))
    for ids in accounts:
        enqueue("risk.dispatch", *ids)
    for workspace_id in workspaces:
        expire_approvals(workspace_id)
