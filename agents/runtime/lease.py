"""One worker at a time ticks a run. Taking the lease raises the epoch, which shuts out the last.

The statements are written out because every tick makes them, and building one costs the ORM
several times what running it does.
"""

import json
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
from accounts.tenancy import Statement, run_in_workspace
from agents.models import Run

LENGTH_SECONDS = 10
# How long a wake-up may be overdue before the sweep sends another.
_GRACE_SECONDS = 3
_RENEW_SECONDS = 2
_DUE = "due_at = statement_timestamp() + make_interval(secs => %s)"
_JSON = ("context", "streams", "places")
_READ = (
    *("id", "workspace_id", "agent_id", "version_id", "book_id", "created_at", "epoch", "thinks"),
    *("listens", "calls", "first_bar", "next_bar", "warmup_bars", *_JSON),
)
_TAKE = f"""
    UPDATE agents_run SET epoch = epoch + 1, awaits = NULL, {_DUE}
    WHERE id = %s AND epoch = %s AND ended_at IS NULL RETURNING {", ".join(_READ)}
"""


class LeaseLost(Exception):
    """Another worker took the run over, or it was killed."""


class Rest(NamedTuple):
    """Until the next tick. With `awaits`, the feed wakes the run, and this is a fallback."""

    seconds: float
    awaits: datetime | None = None


class Lease:
    """`due_at` is both the lease's end, by the database's clock, and when to wake the run again."""

    def __init__(self, row: tuple) -> None:
        """From the row that `taking` gives."""
        values = dict(zip(_READ, row, strict=True))
        self.run = Run(**values | {name: json.loads(values[name]) for name in _JSON})
        self._renewed = time.monotonic()

    @staticmethod
    def taking(run_id: UUID, epoch: int) -> Statement:
        """A wake-up names the epoch that it is for, so of two copies only one gets a row."""
        return _TAKE, [LENGTH_SECONDS, run_id, epoch]

    def save(self, seconds: float = LENGTH_SECONDS, *also: Statement, **columns: Any) -> None:
        """Write to the run, and renew the lease. Statements in `also` select from `held`."""
        run = self.run
        changes = "".join(f", {name} = %s" for name in columns)
        others = "".join(f", step_{n} AS ({text})" for n, (text, _) in enumerate(also))
        statement = f"""
            WITH held AS (
                UPDATE agents_run SET {_DUE}{changes} WHERE id = %s AND epoch = %s
                RETURNING id, workspace_id, ended_at
            ){others} SELECT ended_at FROM held
        """
        values = [seconds, *columns.values(), run.id, run.epoch]
        values += [value for _, each in also for value in each]
        [rows] = run_in_workspace(run.workspace_id, (statement, values))
        if not rows:
            raise LeaseLost
        run.ended_at, self._renewed = rows[0][0], time.monotonic()

    def keep(self) -> None:
        if time.monotonic() - self._renewed > _RENEW_SECONDS:
            self.save()

    @contextmanager
    def kept(self) -> Iterator[None]:
        """For a wait that cannot call `keep`. If the lease is lost, the next `save` says so."""
        done = threading.Event()

        def renew() -> None:
            with suppress(LeaseLost):
                while not done.wait(_RENEW_SECONDS):
                    try:
                        self.keep()
                    except DatabaseError:
                        connection.close()
            connection.close()

        renewer = threading.Thread(target=renew, daemon=True)
        renewer.start()
        try:
            yield
        finally:
            done.set()
            renewer.join()

    def release(self, rest: Rest, *also: Statement, **columns: Any) -> None:
        run = self.run
        self.save(rest.seconds + _GRACE_SECONDS, *also, awaits=rest.awaits, **columns)
        if rest.awaits is None and run.ended_at is None:
            task = "agents.think" if run.thinks else "agents.tick"
            enqueue(task, run.workspace_id, run.id, run.epoch, after_seconds=rest.seconds)


def wake(runs: QuerySet[Run]) -> None:
    """Code agents share a message, which would otherwise cost more than their ticks."""
    together: list[UUID | int] = []
    for thinks, workspace_id, run_id, epoch in runs.values_list(
        "thinks", "workspace", "id", "epoch"
    ):
        ids = (workspace_id, run_id, epoch)
        if thinks:
            enqueue("agents.think", *ids)
        else:
            together += ids
    if together:
        enqueue("agents.tick", *together)
