"""Takes back what an agent has asked for and not yet got."""

from django.db.models import Q, QuerySet

from brokers.core.intents import ENTRIES
from brokers.core.orders import OPEN, Status
from brokers.models import Book, Order, Origin
from risk.core.gate import Ruling, Verdict
from risk.decisions import end_pending, void_order
from risk.dispatch import dispatch_soon
from risk.models import Decision


def withdraw_everything(books: QuerySet[Book], cause: str, *, working_exits: bool = False) -> None:
    """Pending approvals, queued orders and working entries. Call it under the trading lock."""
    end_pending(Decision.objects.filter(book__in=books), Ruling(Verdict.VOIDED, cause))
    orders = _open_orders(books)
    _withdraw(
        orders if working_exits else orders.filter(Q(action__in=ENTRIES) | Q(status=Status.QUEUED)),
        cause,
    )


def withdraw_entries(books: QuerySet[Book], cause: str) -> None:
    _withdraw(_open_orders(books).filter(action__in=ENTRIES), cause)


def _open_orders(books: QuerySet[Book]) -> QuerySet[Order]:
    return Order.objects.filter(book__in=books, status__in=OPEN, origin=Origin.AGENT)


def _withdraw(orders: QuerySet[Order], cause: str) -> None:
    for order in orders:
        if order.status == Status.QUEUED:
            void_order(order, cause)
        else:
            order.cancel_requested = True
            order.save(update_fields=["cancel_requested"])
            dispatch_soon(order.account)
