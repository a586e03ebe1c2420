"""One worker at a time ticks a run. Taking the lease raises the epoch, which shuts out the last.

The statements are written out because every tick makes them, and building one costs the ORM
several times what running it does.
"""

import json
import time
from collections import defaultdict
from contextlib import AbstractContextManager, suppress
from datetime import datetime
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import QuerySet

from accounts.cluster import workers
from accounts.events import enqueue
from accounts.log_context import log_context
from accounts.tenancy import Statement, run_in_workspace
from accounts.threads import repeating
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
    UPDATE agents_run SET epoch = epoch + 1, awaits = NULL, worker = %s, {_DUE}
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
        return _TAKE, [workers.process_name(), LENGTH_SECONDS, run_id, epoch]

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

    def kept(self) -> AbstractContextManager[None]:
        """For a wait that cannot call `keep`. If the lease is lost, the next `save` says so."""

        def renew_lease() -> None:
            with suppress(LeaseLost):
                self.keep()

        return repeating(renew_lease, _RENEW_SECONDS)

    def release(self, rest: Rest, *also: Statement, **columns: Any) -> None:
        run = self.run
        columns |= {"awaits": rest.awaits, "failing_since": None}
        self.save(rest.seconds + _GRACE_SECONDS, *also, **columns)
        if rest.awaits is None and run.ended_at is None:
            ids = (run.workspace_id, run.id, run.epoch)
            # Or the request that started a replay would be named in all of its ticks.
            with log_context(request_id=None):
                if run.thinks:
                    enqueue("agents.think", *ids, after_seconds=rest.seconds)
                else:
                    here = workers.own_queue()
                    enqueue("agents.tick", *ids, after_seconds=rest.seconds, queue=here)


def wake(runs: QuerySet[Run]) -> None:
    """Code agents share a message, which would otherwise cost more than their ticks."""
    rows = list(runs.values_list("thinks", "worker", "workspace", "id", "epoch"))
    alive = workers.names_on("ticks") if rows else []
    together: dict[str | None, list[UUID | int]] = defaultdict(list)
    for thinks, worker, workspace_id, run_id, epoch in rows:
        ids = (workspace_id, run_id, epoch)
        if thinks:
            enqueue("agents.think", *ids)
        else:
            together[worker_for(run_id, worker, alive)] += ids
    for queue, all_ids in together.items():
        enqueue("agents.tick", *all_ids, queue=queue)


def worker_for(run_id: UUID, last: str, alive: list[str]) -> str | None:
    """A run stays with its sandbox. With no worker alive, it waits for the first to come."""
    if last in alive:
        return last
    return alive[run_id.int % len(alive)] if alive else None
