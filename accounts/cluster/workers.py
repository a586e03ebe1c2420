"""Which workers are alive, by the database's clock. Each has a queue of its own, of its name."""

import os
import secrets
import socket
from datetime import timedelta
from functools import cache

from django.db.models import QuerySet
from django.db.models.functions import Now

from accounts.cluster.models import Worker
from accounts.statements import run

# Five heartbeats.
SILENCE_SECONDS = 10
_REPORT = """
    INSERT INTO accounts_worker (name, queue, backlog, alive_until)
    VALUES (%s, %s, %s, now() + make_interval(secs => %s))
    ON CONFLICT (name) DO UPDATE SET backlog = excluded.backlog, alive_until = excluded.alive_until
"""

_queue = ""


def process_name() -> str:
    return _name_of(os.getpid())


@cache
def _name_of(pid: int) -> str:
    # Containers repeat both host names and pids.
    return f"{socket.gethostname()}-{pid}-{secrets.token_hex(3)}"


def join(queue: str) -> None:
    """Says that this process is a worker, which takes that queue and its own."""
    global _queue
    _queue = queue


def shared_queue() -> str:
    """Empty unless this process is a worker."""
    return _queue


def own_queue() -> str | None:
    return process_name() if _queue else None


def report(backlog: int) -> None:
    run(_REPORT, process_name(), _queue, backlog, SILENCE_SECONDS)


def leave() -> None:
    Worker.objects.filter(name=process_name()).update(alive_until=Now())


def alive() -> QuerySet[Worker]:
    return Worker.objects.filter(alive_until__gt=Now())


def names_on(queue: str) -> list[str]:
    return list(alive().filter(queue=queue).order_by("name").values_list("name", flat=True))


def long_gone() -> QuerySet[Worker]:
    """After an hour, Celery puts what a dead worker had taken back in its queue."""
    return Worker.objects.filter(alive_until__lt=Now() - timedelta(hours=2))
