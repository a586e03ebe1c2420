"""Makes a restored database safe to run.

The original may have gone on after the backup, and may still be running. So whatever the backup
had yet to do in the outside world may have been done. Paper accounts live in the database, went
back in time with it, and simply carry on.
"""

from uuid import UUID

from django.db.models import F
from django.utils import timezone

from accounts.locks import trading_lock
from accounts.models import Workspace
from accounts.notifications import notify
from accounts.tenancy import Crossing, across_workspaces
from agents.models import Run
from agents.remote.models import WAITING, RequestStatus, ToolRequest
from agents.runtime.control import end_runs
from brokers.core.orders import OPEN, UNSENT, Status
from brokers.models import BrokerAccount, Health, Order
from risk import ledger
from risk.decisions import move_order, void_order
from risk.withdrawal import withdraw_everything

CAUSE = "Tradehelm was restored from a backup"
_ADVICE = (
    "Its agents are stopped, and nothing is sent or watched until an owner links it again. "
    "Its positions and stops are still at the broker. Orders that were placed after the backup "
    "are unknown here, stops among them: cancel those at the broker just before you link it."
)


def disconnect_restored() -> int:
    """Gives the number of accounts at real brokers, which must now be linked again."""
    with across_workspaces(Crossing.OVERSIGHT):
        workspace_ids = list(Workspace.objects.values_list("id", flat=True))
    return sum(map(_disconnect_workspace, workspace_ids))


def _disconnect_workspace(workspace_id: UUID) -> int:
    with trading_lock(workspace_id):
        ToolRequest.objects.within(workspace_id).filter(status__in=WAITING).update(
            status=RequestStatus.FAILED,
            result=f"{CAUSE}. The call may have been made.",
            expires_at=timezone.now(),
        )
        accounts = list(BrokerAccount.objects.within(workspace_id).exclude(link=None))
        for account in accounts:
            _disconnect(account)
    return len(accounts)


def _disconnect(account: BrokerAccount) -> None:
    account.health, account.trouble, account.sync_due_at = Health.REVOKED, CAUSE, None
    account.save(update_fields=["health", "trouble", "sync_due_at"])
    facts = {"account": account.id, "health": account.health, "cause": CAUSE}
    ledger.append(account.workspace_id, "account_health", **facts)

    for order in account.orders.filter(status__in=UNSENT):
        _doubt(order)
    # An amendment's second half, which would be sent once the first is seen to be cancelled.
    account.orders.filter(status__in=OPEN).update(replacement=None)
    # An exit that the broker turns out never to have had is then not asked for again.
    account.orders.filter(status__in=OPEN, kind="market").update(cancel_requested=True)

    runs = Run.objects.filter(book__account=account)
    runs.update(epoch=F("epoch") + 1)
    end_runs(runs, CAUSE)
    withdraw_everything(account.books.all(), CAUSE)
    title = f"{CAUSE}, so {account.name} must be linked again"
    notify(account.workspace_id, "kill", title, _ADVICE, f"/broker-accounts/{account.id}")


def _doubt(order: Order) -> None:
    """An unknown order is looked up and never sent, so a fill of it still reaches its book."""
    if order.action == "hold" or not order.quantity:
        void_order(order, CAUSE)
        return
    for status in (Status.QUEUED, Status.SENDING, Status.UNKNOWN):
        move_order(order, status, f"{CAUSE}, and it may have been sent since")
    order.sent_at = order.created_at  # The look-up must reach back that far.
    order.save(update_fields=["sent_at"])
