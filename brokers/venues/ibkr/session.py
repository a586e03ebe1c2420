"""What the accounts of one grant share in a process, since a login has one brokerage session."""

import hashlib
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from brokers.venues import pacing
from brokers.venues.ibkr import NAME

LIST_SECONDS = 5.05


@dataclass
class Session:
    wakes: list[Callable[[], None]] = field(default_factory=list)
    # Those that it may trade. Empty until it has started.
    accounts: list[str] = field(default_factory=list)
    check_at: float = 0
    # Why the last check failed, which stands until the next.
    trouble: str = ""
    take_over_at: float = 0
    # The expiry of the live session token under which the portfolios were opened.
    portfolios_until: str = ""
    # The account and path of each list that has been loaded since the last start or switch.
    loaded: set[tuple[str, str]] = field(default_factory=set)
    upkeep: threading.Lock = field(default_factory=threading.Lock)
    # A second order makes the broker forget the question that it asked about the first.
    ordering: threading.Lock = field(default_factory=threading.Lock)
    # Lists are of the selected account.
    selecting: threading.RLock = field(default_factory=threading.RLock)
    charting: threading.Semaphore = field(default_factory=lambda: threading.Semaphore(5))
    charts: pacing.Pace = field(default_factory=lambda: pacing.Pace(NAME, 4, 5))
    _turns: dict[str, float] = field(default_factory=dict)

    @contextmanager
    def turn(self, path: str) -> Iterator[None]:
        """Counted from the last reply, since any request may be held up on its way out."""
        with self.selecting:
            if (wait := self._turns.get(path, 0) - time.time()) > 0:
                pacing.sleep(min(wait, LIST_SECONDS))
            try:
                yield
            finally:
                self._turns[path] = time.time() + LIST_SECONDS


_sessions: dict[bytes, Session] = {}
os.register_at_fork(after_in_child=_sessions.clear)


def session_of(url: str, access_token: str) -> Session:
    return _sessions.setdefault(
        hashlib.sha256(f"{url} {access_token}".encode()).digest(), Session()
    )
