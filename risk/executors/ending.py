"""Ends executors from outside. Positions keep their stops. Call these under the trading lock."""

from django.db.models import QuerySet

from brokers.core.orders import OPEN
from brokers.models import Book, Order
from risk.core.gate import Ruling, Verdict
from risk.decisions import end_pending, take_back
from risk.executors.models import UNFINISHED, Executor, ExecutorStatus
from risk.executors.state import set_status
from risk.models import Decision


def end_executors(books: QuerySet[Book], cause: str, **only: object) -> list[Executor]:
    """The caller has the dispatcher woken for the accounts of those that it gives."""
    unfinished = Executor.objects.filter(book__in=books, status__in=UNFINISHED, **only)
    ended = list(unfinished.select_related("book__account"))
    for executor in ended:
        end_executor(executor, cause)
    return ended


def end_executor(
    executor: Executor, cause: str, status: ExecutorStatus = ExecutorStatus.STOPPED
) -> None:
    if executor.status == ExecutorStatus.PENDING:
        end_pending(Decision.objects.filter(executor=executor), Ruling(Verdict.VOIDED, cause))
    else:
        withdraw_its_entries(executor, cause)
        set_status(executor, status, cause)


def withdraw_its_entries(executor: Executor, cause: str) -> None:
    for order in Order.objects.filter(pk__in=executor.slots.values(), status__in=OPEN):
        if order.is_entry and not order.cancel_requested:
            take_back(order, cause)
