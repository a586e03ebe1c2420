"""Takes back what an agent has asked for and not yet got."""

from django.db.models import Q, QuerySet

from brokers.core.intents import ENTRIES
from brokers.core.orders import OPEN, UNSENT, Status
from brokers.models import Book, Order, Origin
from risk.core.gate import Ruling, Verdict
from risk.decisions import end_pending, take_back
from risk.dispatch import dispatch_soon
from risk.executors.ending import end_executors
from risk.models import Decision


def withdraw_everything(books: QuerySet[Book], cause: str, *, working_exits: bool = False) -> None:
    """Executors, approvals, queued orders and working entries. Call it under the trading lock."""
    withdraw_executors(books, cause)
    end_pending(Decision.objects.filter(book__in=books), Ruling(Verdict.VOIDED, cause))
    orders = _open_orders(books)
    _withdraw(
        orders if working_exits else orders.filter(Q(action__in=ENTRIES) | Q(status__in=UNSENT)),
        cause,
    )


def withdraw_executors(books: QuerySet[Book], cause: str) -> None:
    for account in {executor.book.account for executor in end_executors(books, cause)}:
        dispatch_soon(account)


def withdraw_entries(books: QuerySet[Book], cause: str) -> None:
    _withdraw(_open_orders(books).filter(action__in=ENTRIES), cause)


def withdraw_waiting_entries(books: QuerySet[Book], cause: str) -> None:
    waiting = _open_orders(books).filter(status=Status.WAITING, origin=Origin.AGENT)
    _withdraw(waiting.filter(action__in=ENTRIES), cause)


def _open_orders(books: QuerySet[Book]) -> QuerySet[Order]:
    """A person's exit, and the system's, stand."""
    orders = Order.objects.filter(book__in=books, status__in=OPEN)
    return orders.filter(Q(origin=Origin.AGENT) | Q(action__in=ENTRIES))


def _withdraw(orders: QuerySet[Order], cause: str) -> None:
    for order in orders:
        take_back(order, cause)
        if order.cancel_requested:
            dispatch_soon(order.account)
