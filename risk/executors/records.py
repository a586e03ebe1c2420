"""What an executor has done, oldest first."""

from django.db.models import QuerySet

from brokers.models import Order
from risk.executors.models import Executor, ExecutorFill


def fills_of(executor: Executor) -> QuerySet[ExecutorFill]:
    return (
        ExecutorFill.objects.filter(executor=executor).select_related("fill__order").order_by("id")
    )


def orders_of(executor: Executor) -> QuerySet[Order]:
    own = Order.objects.filter(pk__in=executor.decisions.values("order"))
    return own.select_related("book").order_by("created_at")
