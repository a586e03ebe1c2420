"""One worker at a time ticks a run. Taking the lease raises the epoch, which shuts out the last."""

import time
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db.models.functions import Now

from accounts.events import enqueue
from accounts.tenancy import workspace_scope
from agents.models import Run

LENGTH = timedelta(seconds=10)
# How long a wake-up may be overdue before the sweep sends another.
GRACE = timedelta(seconds=3)
_RENEW_SECONDS = 2


class LeaseLost(Exception):
    """Another worker took the run over, or it was killed."""


class Lease:
    """`due_at` is both the lease's end, by the database's clock, and when to wake the run again."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self._renewed = time.monotonic()

    @classmethod
    def take(cls, workspace_id: UUID, run_id: UUID, epoch: int) -> "Lease | None":
        """A wake-up names the epoch that it is for, so of two copies only one is heeded."""
        with workspace_scope(workspace_id):
            run = Run.objects.filter(pk=run_id, ended_at=None)
            if not run.filter(epoch=epoch).update(epoch=epoch + 1, due_at=Now() + LENGTH):
                return None
            return cls(run.select_related("version", "book").get())

    def save(self, **fields: Any) -> None:
        """Write to the run and renew the lease, in the caller's transaction."""
        held = Run.objects.filter(pk=self.run.pk, epoch=self.run.epoch)
        if not held.update(**{"due_at": Now() + LENGTH, **fields}):
            raise LeaseLost
        self._renewed = time.monotonic()

    def keep(self) -> None:
        if time.monotonic() - self._renewed > _RENEW_SECONDS:
            with workspace_scope(self.run.workspace_id):
                self.save()

    def release(self, seconds: float, **fields: Any) -> None:
        """Ask for the next tick after this many seconds."""
        run = self.run
        with workspace_scope(run.workspace_id):
            self.save(due_at=Now() + timedelta(seconds=seconds) + GRACE, **fields)
            enqueue("agents.tick", run.workspace_id, run.id, run.epoch, after_seconds=seconds)
