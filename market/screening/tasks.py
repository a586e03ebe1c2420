from celery import shared_task

from market.screening import work


@shared_task(name="market.sweep_screens")
def sweep_screens() -> None:
    work.sweep()
