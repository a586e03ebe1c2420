import threading
from contextlib import suppress

from celery import shared_task

from memory.embedding import embed_backlog
from memory.encoder import ModelUnavailable

# Of the five between sweeps, so that a backlog takes less than half a core.
_SECONDS = 2
_sweeping = threading.Lock()


@shared_task(name="memory.embed")
def embed() -> None:
    # A slow download must hold one of the worker's threads, and not all that the sweeps need.
    if _sweeping.acquire(blocking=False):
        try:
            with suppress(ModelUnavailable):
                embed_backlog(_SECONDS)
        finally:
            _sweeping.release()
