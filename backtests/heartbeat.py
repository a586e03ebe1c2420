"""Shows that a worker is alive, reports its progress, and notices a cancellation."""

from typing import Self

from django.db.models.functions import Now

from accounts.events import announce
from accounts.tenancy import workspace_scope
from accounts.threads import repeating
from backtests.evolution.models import Cycle
from backtests.models import Backtest

_SECONDS = 0.5


class NoLongerWanted(Exception):
    """The work was cancelled, deleted or given up."""


class Heartbeat:
    """It has its own thread, because loading and saving millions of bars report no progress."""

    def __init__(self, work: Backtest | Cycle) -> None:
        self._work = work
        self._progress = work.progress
        self._wanted = True
        self._beating = repeating(self._save_progress, _SECONDS)

    def __enter__(self) -> Self:
        self._beating.__enter__()
        return self

    def __exit__(self, *error: object) -> None:
        self._beating.__exit__(None, None, None)

    def on_progress(self, fraction: float) -> None:
        if not self._wanted:
            raise NoLongerWanted
        self._progress = max(self._progress, fraction)

    def _save_progress(self) -> None:
        if not self._wanted:
            return
        work, progress = self._work, round(self._progress, 4)
        with workspace_scope(work.workspace_id):
            running = work.while_claimed()
            self._wanted = bool(running.update(heartbeat_at=Now(), progress=progress))
            if self._wanted:
                announce(work.workspace_id, "progress", id=str(work.id), done=progress)
