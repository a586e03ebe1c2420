from uuid import UUID

from celery import shared_task

from accounts.threads import Threads
from market.downloads import work
from market.downloads.origins import TASK

# Of their own, so that a slow source holds up neither the sweeps nor an account's trading.
download_threads = Threads(4, "download")


@shared_task(name=TASK)
def advance_download(workspace_id: str, download_id: str) -> None:
    download_threads.submit(work.advance, UUID(workspace_id), UUID(download_id))


@shared_task(name="market.sweep_downloads")
def sweep_downloads() -> None:
    work.sweep()
