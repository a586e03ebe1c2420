"""Sends each queued order once. A doubtful order is looked up, and never sent again."""

import logging
from contextlib import nullcontext
from datetime import timedelta
from decimal import Decimal
from uuid import UUID

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from accounts.events import enqueue
from accounts.locks import trading_lock
from accounts.tenancy import workspace_scope
from brokers.core.intents import ENTRIES
from brokers.core.money import to_decimal
from brokers.core.orders import OrderReport, OrderRequest, Status
from brokers.interface import Broker, broker_for
from brokers.models import BrokerAccount, Order, Origin
from market.feeds.condition import STALE_AFTER
from market.feeds.streams import latest_bar
from risk.core.gate import Verdict
from risk.decisions import move_order, void_order
from risk.halt_state import halt_covering
from risk.settlement import reconcile, take_report

logger = logging.getLogger(__name__)

ABANDONED_AFTER = timedelta(seconds=60)
# Open orders that still need something of the dispatcher.
UNSETTLED = Q(status__in=[Status.QUEUED, Status.SENDING, Status.UNKNOWN]) | Q(
    status=Status.WORKING, cancel_requested=True
)
LARGEST_MOVE = Decimal("0.01")


def dispatch_soon(account: BrokerAccount) -> None:
    """After this transaction commits. If that is missed, the sweep finds the orders."""
    if broker_for(account).shares_database:
        ids = (account.workspace_id, account.id)
        transaction.on_commit(lambda: dispatch_account(*ids), robust=True)
    else:
        enqueue("risk.dispatch", account.workspace_id, account.id)


def dispatch_account(workspace_id: UUID, account_id: UUID) -> None:
    with workspace_scope(workspace_id):
        unsettled = Order.objects.filter(UNSETTLED, account=account_id).select_related("account")
        orders = list(unsettled.order_by("created_at"))
    for order in orders:
        account, broker = order.account, broker_for(order.account)
        # Where the broker can join in, claiming, sending and booking are one transaction.
        with trading_lock(workspace_id) if broker.shares_database else nullcontext():
            if request := _claim(order):
                # Within one transaction, nothing more can have happened to an order that rests.
                if _send(broker, order, request) == Status.WORKING and broker.shares_database:
                    continue
            elif order.cancel_requested:
                broker.cancel(order.client_id)
            reconcile(account, broker)


def settle_cancellations(account: BrokerAccount) -> None:
    """At once, where the broker can be called under the lock."""
    broker = broker_for(account)
    if broker.shares_database:
        for order in account.orders.filter(status=Status.WORKING, cancel_requested=True):
            broker.cancel(order.client_id)
        reconcile(account, broker)


def _claim(order: Order) -> OrderRequest | None:
    with trading_lock(order.workspace_id):
        order.refresh_from_db(from_queryset=Order.objects.select_related("account", "book__guard"))
        if order.status == Status.SENDING and timezone.now() - order.changed_at > ABANDONED_AFTER:
            move_order(order, Status.UNKNOWN, "Its sender stopped")
        if order.status != Status.QUEUED:
            return None
        if order.origin == Origin.AGENT or order.is_entry:
            stop = halt_covering(order.workspace_id, order.account_id, order.book.agent_id)
            if stop := stop or (order.book.guard.breaker if order.is_entry else ""):
                void_order(order, stop)
                return None
        if order.is_entry and (cause := _why_outdated(order)):
            void_order(order, cause, Verdict.EXPIRED)
            return None
        move_order(order, Status.SENDING)
        return order.as_request()


def expire_waiting_entries(account: BrokerAccount) -> None:
    """Those that missed their open. Call it under the trading lock."""
    for order in account.orders.filter(status=Status.WAITING, action__in=ENTRIES):
        if timezone.now() - order.time > STALE_AFTER:
            void_order(order, "It could not be sent at the open", Verdict.EXPIRED)


def _why_outdated(order: Order) -> str:
    feed, now = order.account.feed, timezone.now()
    if feed and now - order.time > STALE_AFTER:
        return "It could not be sent in time"
    # If a bar has closed since it was queued, the account itself may not have played that yet.
    if (
        feed
        and now.minute != order.changed_at.minute
        and (latest := latest_bar(feed, order.symbol))
    ):
        move = abs(to_decimal(latest.close) / order.quoted - 1)
        if move > LARGEST_MOVE:
            return f"The price moved {move:.1%} before it could be sent"
    return ""


def _send(broker: Broker, order: Order, request: OrderRequest) -> Status:
    try:
        report: OrderReport = broker.submit(request)
    except Exception as error:
        if broker.shares_database:
            raise  # All of it rolls back, and the order is still queued.
        logger.warning("The outcome of %s is unknown: %r", request.client_id, error)
        report = OrderReport(Status.UNKNOWN, "The broker did not answer")
    with trading_lock(order.workspace_id):
        if not broker.shares_database:
            order.refresh_from_db()
        # An order stays open, and counts against limits, until its fills have been booked.
        filled = report.status == Status.FILLED
        take_report(order, OrderReport(Status.WORKING) if filled else report)
    return report.status
