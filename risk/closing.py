"""Closing a workspace. It ends all trading and access at once, and `erasure` does the rest."""

from django.db.models import Q
from django.utils import timezone

from accounts import audit
from accounts.access import Actor, Permission
from accounts.errors import Conflict, Invalid
from accounts.events import announce
from accounts.locks import trading_lock
from accounts.models import Membership, Workspace
from accounts.plans.succession import standing_of
from accounts.tables import secret_fields, tenant_tables
from brokers.core.orders import OPEN, Status
from brokers.models import BrokerAccount, Order, Position
from risk import halts, ledger
from risk.linked.actions import unlink_account


def obstacles_to_closing(actor: Actor) -> list[str]:
    """Whatever would be left at a broker with nobody watching it."""
    accounts = BrokerAccount.objects.within(actor.workspace_id)
    at_brokers = accounts.filter(Q(is_live=True) | Q(link__isnull=False))
    return [each for account in at_brokers.order_by("created_at") for each in _left_at(account)]


def close_workspace(actor: Actor, confirmation: str) -> None:
    actor.require(Permission.MANAGE)
    workspace_id = actor.workspace_id
    with trading_lock(workspace_id):
        workspace = Workspace.objects.select_for_update(no_key=True).get(pk=workspace_id)
        if workspace.closed_at:
            raise Conflict("The workspace is closed already.")
        if confirmation.split() != workspace.name.split():
            raise Invalid("confirmation", f"Type the workspace's name: {workspace.name}")
        if obstacles := obstacles_to_closing(actor):
            raise Conflict(" ".join(["The workspace cannot be closed yet.", *obstacles]))
        halts.kill(actor, *halts.account_or_workspace(actor, None))
        for account in BrokerAccount.objects.within(workspace_id).exclude(link=None):
            unlink_account(actor, account.id)
        for model in filter(secret_fields, tenant_tables()):
            model.objects.within(workspace_id).delete()
        Membership.objects.within(workspace_id).delete()
        standing = standing_of(workspace_id)
        workspace.closed_at, workspace.plan = timezone.now(), None
        workspace.save(update_fields=["closed_at", "plan"])
        ledger.append(workspace_id, "workspace_closed", by=actor.user.email)
        audit.record(actor, "workspace.close", "Closed the workspace", **standing)
        announce(workspace_id, "workspace_closed")


def _left_at(account: BrokerAccount) -> list[str]:
    positions = Position.objects.filter(book__account=account, book__account__is_live=True)
    if account.link_id is None:  # What its owner holds by hand is then no concern of ours.
        positions = positions.filter(book__is_external=False)
    orders = Order.objects.filter(account=account, status__in=OPEN)
    first = "" if account.link_id else "link it again, and "
    found = (
        (positions.filter(book__is_external=False), "a real-money position", f"{first}close it"),
        (
            positions.filter(book__is_external=True),
            "a real-money position that no agent holds",
            "close it, or unlink the account to keep it",
        ),
        (orders.exclude(status=Status.UNKNOWN), "an open order", f"{first}cancel it"),
        (orders.filter(status=Status.UNKNOWN), "an order of unknown outcome", f"{first}resolve it"),
    )
    return [
        f"{account.name} has {what} in {', '.join(symbols)}: {remedy}."
        for rows, what, remedy in found
        if (symbols := sorted(set(rows.values_list("symbol", flat=True))))
    ]
