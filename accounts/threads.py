"""Work that a task hands to threads, so that what is slow holds up nothing else in its queue."""

import logging
import threading
from collections.abc import Callable, Hashable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from django.db import Error as DatabaseError
from django.db import connection

from accounts.log_context import log_context, log_ids

logger = logging.getLogger(__name__)
_all: list["Threads"] = []


class Threads:
    def __init__(self, count: int, name: str) -> None:
        self._pool, self._name = ThreadPoolExecutor(count, name), name
        self._waiting: set[Hashable] = set()
        self._lock = threading.Lock()
        _all.append(self)

    @property
    def waiting(self) -> int:
        return len(self._waiting)

    def submit(self, work: Callable[..., object], *ids: Hashable) -> None:
        """Unless the same is already waiting for a thread. A sweep repeats what fails."""
        with self._lock:
            if (work, ids) in self._waiting:
                return
            self._waiting.add((work, ids))
        self._pool.submit(self._run, work, ids, log_ids())

    def finish(self) -> None:
        """Waits for what has begun, and drops the rest."""
        self._pool.shutdown(cancel_futures=True)

    def _run(
        self, work: Callable[..., object], ids: tuple[Hashable, ...], logged: Mapping[str, object]
    ) -> None:
        with self._lock:
            self._waiting.remove((work, ids))
        try:
            with log_context(**logged):
                work(*ids)
        except Exception:
            logger.exception("The %s of %s failed, and will be tried again", self._name, ids)
            connection.close()


def waiting_in_all() -> int:
    return sum(each.waiting for each in _all)


@contextmanager
def repeating(work: Callable[[], object], seconds: float) -> Iterator[None]:
    """In a thread of its own while the block runs, and through an outage of the database."""
    done = threading.Event()

    def repeat() -> None:
        while not done.wait(seconds):
            try:
                work()
            except DatabaseError as error:
                logger.warning("%s failed, and will be tried again: %s", work.__name__, error)
                connection.close()
        connection.close()

    thread = threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
