from contextlib import suppress

from celery import shared_task

from accounts.locks import sweep_turn
from memory.embedding import embed_backlog
from memory.encoder import ModelUnavailable

# Of the five between sweeps, so that a backlog takes less than half a core.
_SECONDS = 2


@shared_task(name="memory.embed")
def embed() -> None:
    # A slow download must hold one of the worker's threads, and not all that the sweeps need.
    with sweep_turn("embed") as is_ours, suppress(ModelUnavailable):
        if is_ours:
            embed_backlog(_SECONDS)
