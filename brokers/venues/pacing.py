"""Keeps requests within a broker's limits, across threads."""

import threading
import time
from collections import deque

from brokers.venues.errors import Throttled

# A longer wait would hold a worker's thread, so the caller is told to come back instead.
LONGEST_WAIT_SECONDS = 10


def sleep(seconds: float) -> None:
    """Every wait of an adapter goes through here, so that tests can move a clock instead."""
    time.sleep(seconds)


class Pace:
    """At most `requests` in any `seconds`."""

    def __init__(self, broker: str, requests: int, seconds: float) -> None:
        self._broker, self._seconds = broker, seconds
        self._turns: deque[float] = deque(maxlen=requests)
        self._barred_until = 0.0
        self._lock = threading.Lock()

    def wait(self) -> None:
        with self._lock:
            now = time.time()
            full = len(self._turns) == self._turns.maxlen
            turn = max(now, self._barred_until, self._turns[0] + self._seconds if full else 0)
            if turn - now > LONGEST_WAIT_SECONDS:
                raise self._throttled(turn - now)
            self._turns.append(turn)
        if turn > now:
            sleep(turn - now)

    def bar(self, seconds: float) -> Throttled:
        """The broker has asked for a pause. Gives the error to raise."""
        with self._lock:
            self._barred_until = max(self._barred_until, time.time() + seconds)
        return self._throttled(seconds)

    def _throttled(self, seconds: float) -> Throttled:
        return Throttled(f"{self._broker} is limiting requests", seconds)
