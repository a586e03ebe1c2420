"""The CPU time of a thread and of the guests that it starts, as the kernel counts it."""

import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar

_current: ContextVar["CpuMeter | None"] = ContextVar("cpu_meter", default=None)


class CpuMeter:
    """It is made in the thread that it measures. Any thread may read it."""

    def __init__(self) -> None:
        # Elsewhere than on Linux, no thread can read another's clock.
        clock_of = getattr(time, "pthread_getcpuclockid", lambda _: time.CLOCK_PROCESS_CPUTIME_ID)
        self._clock = clock_of(threading.get_ident())
        self._began = time.clock_gettime(self._clock)
        self._guests: dict[subprocess.Popen, float] = {}
        self._lock = threading.Lock()

    def seconds(self) -> float:
        with self._lock:
            guests = list(self._guests)
        return time.clock_gettime(self._clock) - self._began + sum(map(self.read, guests))

    def read(self, guest: subprocess.Popen) -> float:
        # Once it has been waited for, its id may be another's.
        seconds = _seconds_of(guest.pid) if guest.returncode is None else 0
        with self._lock:
            seconds = self._guests[guest] = max(seconds, self._guests.get(guest, 0))
        return seconds


@contextmanager
def metered() -> Iterator[CpuMeter]:
    meter = CpuMeter()
    token = _current.set(meter)
    try:
        yield meter
    finally:
        _current.reset(token)


def note_guest(guest: subprocess.Popen) -> None:
    """Call it when a guest starts, and before any wait for it, which erases its figures."""
    if meter := _current.get():
        meter.read(guest)


def _seconds_of(pid: int) -> float:
    """Under bubblewrap the guest is a child, whose time becomes its parent's when it has ended."""
    import psutil

    seconds = 0.0
    with suppress(psutil.Error):
        process = psutil.Process(pid)
        for each in (process, *process.children()):
            own = each.cpu_times()
            seconds += own.user + own.system + own.children_user + own.children_system
    return seconds
