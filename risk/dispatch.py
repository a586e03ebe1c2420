"""Sends each queued order once. A doubtful order is looked up, and never sent again."""

import logging
from decimal import Decimal
from uuid import UUID

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from accounts.events import enqueue
from accounts.locks import trading_lock
from brokers import books
from brokers.core.intents import ENTRIES
from brokers.core.money import to_decimal
from brokers.core.orders import Report, Status
from brokers.interface import Broker
from brokers.models import BrokerAccount, Order, Origin
from brokers.paper import PaperBroker
from brokers.venues.errors import Declined, VenueError
from market.feeds.condition import STALE_AFTER
from market.feeds.streams import latest_bar
from risk.admission import admit_at_the_open
from risk.breakers import with_guard
from risk.core.gate import Verdict
from risk.decisions import move_order, void_order
from risk.halt_state import halt_covering
from risk.settlement import reconcile, take_report

logger = logging.getLogger(__name__)

# Open orders that still need something of the dispatcher.
UNSETTLED = (
    Q(status__in=[Status.QUEUED, Status.SENDING, Status.UNKNOWN])
    | Q(status=Status.WORKING, cancel_requested=True)
    | Q(status=Status.WAITING, at_once=True, quantity=0)
)
LARGEST_MOVE = Decimal("0.01")


def dispatch_soon(account: BrokerAccount) -> None:
    """After this transaction commits. If that is missed, the sweep finds the orders."""
    if account.is_paper:
        ids = (account.workspace_id, account.id)
        transaction.on_commit(lambda: dispatch_paper(*ids), robust=True)
    else:
        dispatch_later(account)


def dispatch_later(account: BrokerAccount) -> None:
    """On the orders worker."""
    enqueue("risk.dispatch" if account.is_paper else "risk.tend", account.workspace_id, account.id)


def dispatch_paper(workspace_id: UUID, account_id: UUID) -> None:
    """The paper broker joins in, so claiming, sending and booking are one transaction."""
    seen: set[UUID] = set()
    with trading_lock(workspace_id):
        # Each is read afresh, since one can end another, trip a breaker or queue its replacement.
        while order := _next_unsettled(account_id, seen):
            seen.add(order.id)
            order.book = with_guard(books.fresh_book(order.book_id))
            order.account = order.book.account
            broker = PaperBroker(order.account)
            if order.is_unsized and not admit_at_the_open(order):
                continue
            if order.status != Status.QUEUED:
                broker.cancel(order.as_request())
            elif not claim(order) or send(broker, order) == Report(Status.WORKING):
                continue  # Nothing more can have happened yet to an order that rests.
            reconcile(order.account)


def settle_cancellations(account: BrokerAccount) -> None:
    """At once, where the broker can be called under the lock."""
    if account.is_paper:
        for order in account.orders.filter(status=Status.WORKING, cancel_requested=True):
            PaperBroker(account).cancel(order.as_request())
        reconcile(account)


def claim(order: Order) -> bool:
    """Makes a queued order `sending`, or else voids it. Read it under the same trading lock."""
    if order.origin == Origin.AGENT or order.is_entry:
        stop = halt_covering(order.workspace_id, order.account_id, order.book.agent_id)
        if stop := stop or (order.book.guard.breaker if order.is_entry else ""):
            void_order(order, stop)
            return False
    if order.is_entry and (cause := _why_outdated(order)):
        void_order(order, cause, Verdict.EXPIRED)
        return False
    return move_order(order, Status.SENDING)


def send(broker: Broker, order: Order) -> Report:
    """An order that has been claimed. If the broker declined it, that is the caller's to record."""
    try:
        report = broker.submit(order.as_request())
    except Exception as error:
        if broker.shares_database or isinstance(error, Declined):
            raise
        # Only an adapter's own errors are known to hold no secret.
        cause = str(error) if isinstance(error, VenueError) else type(error).__name__
        logger.warning("The outcome of %s is unknown: %s", order.client_id, cause)
        report = Report(Status.UNKNOWN, cause=cause)
    with trading_lock(order.workspace_id):
        if not broker.shares_database:
            order.refresh_from_db()
        # An order stays open, and counts against limits, until its fills have been booked.
        has_fills = report.status == Status.FILLED or report.filled
        note_reference(order, report)
        take_report(order, Report(Status.WORKING) if has_fills else report)
    return report


def note_reference(order: Order, report: Report) -> None:
    if report.reference not in ("", order.reference):
        order.reference = report.reference
        order.save(update_fields=["reference"])


def expire_unsent_entries(account: BrokerAccount) -> None:
    """Those that missed their open, or whose broker is away. Call it under the trading lock."""
    unsent = account.orders.filter(status__in=(Status.WAITING, Status.QUEUED), action__in=ENTRIES)
    for order in unsent.filter(time__lt=timezone.now() - STALE_AFTER):
        when = "at the open" if order.status == Status.WAITING else "in time"
        if order.is_unsized:
            when = "in time: it waited for its book's exits to fill, or for a price"
        void_order(order, f"It could not be sent {when}", Verdict.EXPIRED)


def _next_unsettled(account_id: UUID, seen: set[UUID]) -> Order | None:
    unseen = [order for order in books.open_orders(account_id) if order.id not in seen]
    ready = [order for order in unseen if order.status == Status.QUEUED or order.cancel_requested]
    return next(iter(ready or [o for o in unseen if o.is_unsized and o.at_once]), None)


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
