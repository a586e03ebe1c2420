"""What a worker does as it starts, every two seconds while it takes messages, and as it stops."""

import logging
import time
from contextlib import suppress

from celery.worker import state
from django.db import Error as DatabaseError
from django.db import close_old_connections

from accounts.cluster import workers
from accounts.threads import Threads, waiting_in_all
from agents.runtime.warm import discard_departed
from brokers.linked import holder
from config.health import note_worker_alive

logger = logging.getLogger(__name__)

_TIDY_SECONDS = 60
# The heartbeat's own thread also takes the messages, so it must not wait for the database.
_reporting, _tidying = Threads(1, "heartbeat"), Threads(1, "tidying of sandboxes")
_tidied_at = time.monotonic()


def start(queue: str) -> None:
    workers.join(queue)
    if queue == "orders":
        holder.let_go_when_it_lapses()


def beat() -> None:
    global _tidied_at
    note_worker_alive()
    _reporting.submit(_report)
    if workers.shared_queue() == "ticks" and time.monotonic() - _tidied_at > _TIDY_SECONDS:
        _tidied_at = time.monotonic()
        _tidying.submit(discard_departed)


def stop() -> None:
    """So that the others take over now, and not after its silence."""
    _reporting.finish()
    with suppress(DatabaseError):
        workers.leave()
        if workers.shared_queue() == "orders":
            holder.hand_over()


def _report() -> None:
    unstarted = max(0, len(state.reserved_requests) - len(state.active_requests))
    try:
        workers.report(unstarted + waiting_in_all())
        if workers.shared_queue() == "orders":
            holder.renew()
    except DatabaseError as error:
        logger.warning("The database did not take a heartbeat: %s", error)
        close_old_connections()
