from celery import shared_task

from market.uploads.actions import forget_expired


@shared_task(name="market.forget_uploads")
def forget_uploads() -> None:
    forget_expired()
