"""A description of a child process, and the one way to start it."""

import ctypes
import os
import signal
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from config.environment import SOURCE_ROOT
from config.launcher.signals import STOP_SIGNALS

_PR_SET_PDEATHSIG = 1
_prctl = ctypes.CDLL(None).prctl if sys.platform == "linux" else None


@dataclass(frozen=True)
class Account:
    uid: int
    gid: int


@dataclass(frozen=True)
class Program:
    role: str
    command: Sequence[str | Path]
    env: Mapping[str, str]
    cwd: Path = SOURCE_ROOT
    stop_signal: signal.Signals = signal.SIGTERM
    grace_seconds: float = 5
    prints_to_terminal: bool = False
    account: Account | None = None
    inherited_fds: Sequence[int] = ()
    before_start: Callable[[], None] | None = None

    def spawn(self, *, stdout: IO[bytes] | None, stderr: IO[bytes] | None) -> subprocess.Popen:
        """Start it in a session of its own, so that Ctrl+C reaches only the launcher.

        On Linux it gets its stop signal when the calling thread ends, however that happens.
        """
        if self.before_start:
            self.before_start()
        return subprocess.Popen(
            self.command,
            env=self.env,
            cwd=self.cwd,
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=stderr,
            pass_fds=self.inherited_fds,
            user=self.account.uid if self.account else None,
            group=self.account.gid if self.account else None,
            extra_groups=[] if self.account else None,
            start_new_session=True,
            preexec_fn=self._prepare_child,
        )

    def _prepare_child(self) -> None:
        for number in STOP_SIGNALS:
            signal.signal(number, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
        if _prctl:
            _prctl(_PR_SET_PDEATHSIG, int(self.stop_signal))


def python_module(name: str, *arguments: str) -> list[str]:
    return [sys.executable, "-m", name, *arguments]


def server_environment() -> dict[str, str]:
    """The servers need none of our secrets, and must not heed a stray PGPORT or locale."""
    return {"PATH": os.defpath, "LC_ALL": "C", "TZ": "UTC"}
