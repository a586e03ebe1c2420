from celery import shared_task

from accounts.events import enqueue
from accounts.retention import expire


@shared_task(name="accounts.expire")
def expire_old_records() -> None:
    if expire():
        enqueue("accounts.expire", after_seconds=5)
