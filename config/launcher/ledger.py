"""A record of the processes that a home has started: our only licence to end one."""

import contextlib
import json
import os
import sys
import time
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path

import psutil

from config.home import Home


@dataclass(frozen=True)
class Identity:
    """A process, told apart from any later one that gets its pid."""

    pid: int
    started: str

    @classmethod
    def of(cls, pid: int) -> "Identity | None":
        """None once the process has ended, even if nobody has reaped it."""
        try:
            process = psutil.Process(pid)
            # A zombie holds its ports until its last thread has gone too.
            if process.status() == psutil.STATUS_ZOMBIE and process.num_threads() <= 1:
                return None
            if sys.platform != "linux":
                return cls(pid, f"{process.create_time():.2f}")
            # Counted from boot, because setting the clock shifts Linux's absolute start times.
            return cls(pid, f"{_boot_id()}+{process.create_time() - psutil.boot_time():.2f}")
        except psutil.Error:
            return None

    def is_alive(self) -> bool:
        return Identity.of(self.pid) == self

    def send(self, signal_number: int) -> None:
        if self.is_alive():
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, signal_number)


@cache
def _boot_id() -> str:
    try:
        return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    except OSError:
        return str(psutil.boot_time())


class Ledger:
    """For each role, the process that was started, followed by its known descendants."""

    def __init__(self, home: Home) -> None:
        self._file = home.folder("run") / "processes.json"
        self.families = self._read()

    def add(self, role: str, pid: int) -> None:
        if identity := Identity.of(pid):
            self.families[role] = [identity]
            self._write()

    def forget(self, role: str) -> None:
        if self.families.pop(role, None):
            self._write()

    def refresh(self) -> None:
        """Note descendants while their line can be traced: orphans lose their parent's pid."""
        if not self.families:
            return
        parents = {process.pid: process.info["ppid"] for process in psutil.process_iter(["ppid"])}
        families = {role: _trace(known, parents) for role, known in self.families.items()}
        if families != self.families:
            self.families = families
            self._write()

    def _read(self) -> dict[str, list[Identity]]:
        try:
            return {
                role: [Identity(**member) for member in members]
                for role, members in json.loads(self._file.read_text()).items()
            }
        except (FileNotFoundError, ValueError):
            return {}

    def _write(self) -> None:
        record = {role: [asdict(m) for m in members] for role, members in self.families.items()}
        draft = self._file.with_suffix(".new")
        # A full disk must not keep the launcher from restarting or stopping its children.
        with contextlib.suppress(OSError):
            draft.write_text(json.dumps(record))
            draft.replace(self._file)


def _trace(known: list[Identity], parents: dict[int, int]) -> list[Identity]:
    head = known[0]
    pids = {member.pid for member in known if member.is_alive()}
    # The head leads a session, whose number is not reused while a known member is still in it.
    if any(_session_of(pid) == head.pid for pid in pids):
        pids |= {pid for pid in parents if _session_of(pid) == head.pid}
    while children := {pid for pid, parent in parents.items() if parent in pids} - pids:
        pids |= children
    return [head, *filter(None, map(Identity.of, sorted(pids - {head.pid})))]


def _session_of(pid: int) -> int | None:
    try:
        return os.getsid(pid)
    except OSError:
        return None


def wait_for_exit(processes: Iterable[Identity], deadline: float) -> None:
    for process in processes:
        while process.is_alive() and time.monotonic() < deadline:
            time.sleep(0.02)
