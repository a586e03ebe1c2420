from collections.abc import Iterator
from contextlib import contextmanager
from threading import Semaphore


class Turns:
    """A workspace's share of a worker's threads, so that its slow model holds up no other's."""

    def __init__(self, threads: int) -> None:
        self._threads = threads
        self._free: dict[str, Semaphore] = {}

    @contextmanager
    def taken(self, workspace_id: str) -> Iterator[bool]:
        """False if it has none free."""
        free = self._free.setdefault(workspace_id, Semaphore(self._threads))
        is_taken = free.acquire(blocking=False)
        try:
            yield is_taken
        finally:
            if is_taken:
                free.release()
