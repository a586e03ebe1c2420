"""Shows that a worker is alive, reports its progress, and notices a cancellation."""

import logging
import threading
from typing import Self

from django.db import Error as DatabaseError
from django.db import connection
from django.db.models.functions import Now

from accounts.events import announce
from accounts.tenancy import workspace_scope
from backtests.evolution.models import Cycle
from backtests.models import Backtest

logger = logging.getLogger(__name__)

_SECONDS = 0.5


class NoLongerWanted(Exception):
    """The work was cancelled, deleted or given up."""


class Heartbeat:
    """It has its own thread, because loading and saving millions of bars report no progress."""

    def __init__(self, work: Backtest | Cycle) -> None:
        self._work = work
        self._progress = work.progress
        self._wanted = True
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._beat_until_stopped, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._stop.set()
        self._thread.join()

    def on_progress(self, fraction: float) -> None:
        if not self._wanted:
            raise NoLongerWanted
        self._progress = max(self._progress, fraction)

    def _beat_until_stopped(self) -> None:
        while self._wanted and not self._stop.wait(_SECONDS):
            try:
                self._beat()
            except DatabaseError as error:
                logger.warning("Progress was not saved: %s", error)
                connection.close()
        connection.close()

    def _beat(self) -> None:
        work, progress = self._work, round(self._progress, 4)
        with workspace_scope(work.workspace_id):
            running = work.while_claimed()
            self._wanted = bool(running.update(heartbeat_at=Now(), progress=progress))
            if self._wanted:
                announce(work.workspace_id, "progress", id=str(work.id), done=progress)
