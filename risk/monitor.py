"""What the kernel does for an account on a feed every minute, whether or not an agent ticks."""

import math
from collections import defaultdict
from decimal import Decimal
from typing import NamedTuple
from uuid import UUID

from django.db.models import Q

from accounts.locks import trading_lock
from accounts.tenancy import workspace_scope
from brokers.core.orders import OPEN
from brokers.models import Book, BrokerAccount, Order, Position
from brokers.paper import PaperBroker
from risk.breakers import trip_breaker
from risk.dispatch import dispatch_soon, expire_unsent_entries
from risk.executors.models import Executor, ExecutorStatus
from risk.live import catch_up
from risk.manual import liquidate_ruined
from risk.models import Guard
from risk.settlement import reconcile


class Stake(NamedTuple):
    workspace_id: UUID
    account_id: UUID
    book_id: UUID
    feed: str
    symbol: str


def stakes(workspace_id: UUID | None = None) -> list[Stake]:
    """Each symbol in which a book on a feed has a position or an open order."""
    columns = ("workspace_id", "book__account_id", "book_id", "book__account__feed", "symbol")
    own = Q(workspace_id=workspace_id) if workspace_id else Q()
    held, ordered = (
        rows.filter(own, book__is_external=False)
        .exclude(book__account__feed="")
        .values_list(*columns)
        for rows in (Position.objects.all(), Order.objects.filter(status__in=OPEN))
    )
    return [Stake(*row) for row in held.union(ordered)]


def accounts_with_orders(feed: str, symbol: str) -> list[tuple[UUID, UUID]]:
    """Or with an executor, which may send one."""
    orders = Order.objects.filter(status__in=OPEN, symbol=symbol, account__feed=feed)
    executors = Executor.objects.filter(
        status=ExecutorStatus.ACTIVE, symbol=symbol, book__account__feed=feed
    )
    ordered = orders.values_list("workspace_id", "account_id")
    return list(ordered.union(executors.values_list("workspace_id", "book__account_id")))


def watch_over(account: BrokerAccount, symbols: set[str]) -> list[Book]:
    """Fills, marks and breakers, and then the broker's positions. Gives the liquidated books."""
    with trading_lock(account.workspace_id):
        catch_up(account, symbols)
        expire_unsent_entries(account)
        if ruined := liquidate_ruined(account):
            dispatch_soon(account)
    if account.is_paper:  # The orders worker does it for a linked one.
        _compare_with_the_broker(account)
    return ruined


def _compare_with_the_broker(account: BrokerAccount) -> None:
    broker = PaperBroker(account)
    if not (differences := _differences(account, broker)):
        return
    # A fill on its way to us is no mismatch, so the same difference must outlast a reconciliation.
    reconcile(account)
    if _differences(account, broker) == differences:
        with trading_lock(account.workspace_id):
            for guard in Guard.objects.filter(book__account=account, book__closed=False):
                trip_breaker(guard, f"reconciliation: {'; '.join(differences)}")


def _differences(account: BrokerAccount, broker: PaperBroker) -> list[str]:
    theirs = defaultdict(Decimal, broker.positions())
    ours: dict[str, Decimal] = defaultdict(Decimal)
    with workspace_scope(account.workspace_id):
        for held in Position.objects.filter(book__account=account):
            ours[held.symbol] += held.direction * held.quantity
    return [
        f"the books hold {ours[symbol]:f} {symbol}, and the broker {theirs[symbol]:f}"
        for symbol in sorted({*ours, *theirs})
        if not math.isclose(ours[symbol], theirs[symbol], rel_tol=1e-12)
    ]
