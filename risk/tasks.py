from datetime import timedelta
from uuid import UUID

from celery import shared_task
from django.db.models import Q
from django.utils import timezone

from accounts.events import enqueue
from accounts.locks import trading_lock
from accounts.tenancy import Crossing, across_workspaces
from accounts.threads import Threads
from brokers.books import fresh_account
from brokers.linked.holder import broker_threads, on_the_holder
from brokers.models import BrokerAccount, Health, Order
from risk import live, notifying
from risk.approvals import expire_approvals
from risk.core.gate import Verdict
from risk.dispatch import UNSETTLED, dispatch_paper
from risk.linked.tending import FRESH, tend
from risk.models import Decision

_LEFT_WAITING = timedelta(seconds=2)
_readers = Threads(2, "reading of the ledger")


@shared_task(name="risk.dispatch")
def dispatch(workspace_id: str, account_id: str) -> None:
    dispatch_paper(UUID(workspace_id), UUID(account_id))


@shared_task(name="risk.tend")
def tend_account(workspace_id: str, account_id: str) -> None:
    on_the_holder(broker_threads, tend, UUID(workspace_id), UUID(account_id))


@shared_task(name="risk.catch_up")
def catch_up(workspace_id: str, account_id: str) -> None:
    with trading_lock(UUID(workspace_id)):
        live.catch_up(fresh_account(UUID(account_id)))


@shared_task(name="risk.sweep")
def sweep() -> None:
    now = timezone.now()
    with across_workspaces(Crossing.SCHEDULER):
        waiting = Order.objects.filter(UNSETTLED, changed_at__lt=now - _LEFT_WAITING)
        on_paper = set(waiting.filter(account__broker="paper").values_list("workspace", "account"))
        # A wake-up is dropped while the account is being tended.
        fresh = Order.objects.filter(UNSETTLED, changed_at__gt=now - FRESH).values("account")
        due = Q(sync_due_at__lte=now) | Q(pk__in=fresh, health=Health.CONNECTED)
        linked = list(BrokerAccount.objects.filter(due).values_list("workspace", "id"))
        overdue = Decision.objects.filter(verdict=Verdict.PENDING, expires_at__lte=now)
        workspaces = set(overdue.values_list("workspace_id", flat=True))
    for task, accounts in (("risk.dispatch", on_paper), ("risk.tend", linked)):
        for ids in accounts:
            enqueue(task, *ids)
    for workspace_id in workspaces:
        expire_approvals(workspace_id)


@shared_task(name="risk.notify")
def notify() -> None:
    for workspace_id in notifying.workspaces_with_news():
        _readers.submit(notifying.read_ledger, workspace_id)
