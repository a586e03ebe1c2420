"""One worker at a time ticks a run. Taking the lease raises the epoch, which shuts out the last.

The statements are written out because every tick makes them, and building one costs the ORM
several times what running it does.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import Any, NamedTuple
from uuid import UUID

from django.db import Error as DatabaseError
from django.db import connection
from django.db.models import QuerySet

from accounts.events import enqueue
from accounts.tenancy import workspace_scope
from agents.models import Run

LENGTH_SECONDS = 10
# How long a wake-up may be overdue before the sweep sends another.
_GRACE_SECONDS = 3
_RENEW_SECONDS = 2
_DUE = "due_at = statement_timestamp() + make_interval(secs => %s)"


class LeaseLost(Exception):
    """Another worker took the run over, or it was killed."""


class Rest(NamedTuple):
    """Until the next tick. With `awaits`, the feed wakes the run, and this is a fallback."""

    seconds: float
    awaits: datetime | None = None


class Lease:
    """`due_at` is both the lease's end, by the database's clock, and when to wake the run again.

    Except for `keep` and `kept`, call these in the workspace's scope.
    """

    def __init__(self, run: Run) -> None:
        self.run = run
        self._renewed = time.monotonic()

    @classmethod
    def take(cls, run_id: UUID, epoch: int) -> "Lease | None":
        """A wake-up names the epoch that it is for, so of two copies only one is heeded."""
        taken = Run.objects.raw(
            f"""UPDATE agents_run SET epoch = epoch + 1, awaits = NULL, {_DUE}
            WHERE id = %s AND epoch = %s AND ended_at IS NULL
            RETURNING id, workspace_id, agent_id, version_id, book_id, created_at, context, epoch,
                thinks, calls, first_bar, next_bar, streams, places, warmup_bars, ended_at""",
            [LENGTH_SECONDS, run_id, epoch],
        )
        return next(map(cls, taken), None)

    def save(self, seconds: float = LENGTH_SECONDS, **fields: Any) -> None:
        """Write these columns of the run, and renew the lease."""
        run = self.run
        with connection.cursor() as cursor:
            cursor.execute(
                f"""UPDATE agents_run SET {_DUE}{"".join(f", {name} = %s" for name in fields)}
                WHERE id = %s AND epoch = %s RETURNING ended_at""",
                [seconds, *fields.values(), run.id, run.epoch],
            )
            if (row := cursor.fetchone()) is None:
                raise LeaseLost
        run.ended_at, self._renewed = row[0], time.monotonic()

    def keep(self) -> None:
        if time.monotonic() - self._renewed > _RENEW_SECONDS:
            with workspace_scope(self.run.workspace_id):
                self.save()

    @contextmanager
    def kept(self) -> Iterator[None]:
        """For a wait that cannot call `keep`. If the lease is lost, the next `save` says so."""
        done = threading.Event()

        def renew() -> None:
            with suppress(LeaseLost, DatabaseError):
                while not done.wait(_RENEW_SECONDS):
                    self.keep()
            connection.close()

        renewer = threading.Thread(target=renew, daemon=True)
        renewer.start()
        try:
            yield
        finally:
            done.set()
            renewer.join()

    def release(self, rest: Rest, **fields: Any) -> None:
        run = self.run
        self.save(rest.seconds + _GRACE_SECONDS, awaits=rest.awaits, **fields)
        if rest.awaits is None and run.ended_at is None:
            _wake(run.thinks, run.workspace_id, run.id, run.epoch, after_seconds=rest.seconds)


def wake(runs: QuerySet[Run]) -> None:
    for row in runs.values_list("thinks", "workspace_id", "id", "epoch"):
        _wake(*row)


def _wake(thinks: bool, *ids: UUID | int, after_seconds: float = 0) -> None:
    enqueue("agents.think" if thinks else "agents.tick", *ids, after_seconds=after_seconds)
