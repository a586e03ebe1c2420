from uuid import UUID

from celery import shared_task

from market.screening import work


@shared_task(name="market.screen")
def advance_screen(workspace_id: str, screen_id: str) -> None:
    work.advance(UUID(workspace_id), UUID(screen_id))


@shared_task(name="market.sweep_screens")
def sweep_screens() -> None:
    work.sweep()
