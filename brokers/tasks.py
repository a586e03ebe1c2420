from celery import shared_task

from brokers.linked.linking import forget_abandoned


@shared_task(name="brokers.forget_abandoned")
def forget() -> None:
    forget_abandoned()
