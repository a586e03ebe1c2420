"""The real `up` command, for tests that need the whole platform."""

import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from config.environment import SOURCE_ROOT
from config.home import Home
from config.launcher.ledger import Ledger

MANAGE = [sys.executable, str(SOURCE_ROOT / "manage.py")]
# What the test process has set for its own use, and what would aim `up` at real servers.
NOT_INHERITED = {
    "DATABASE_URL",
    "DATABASE_OWNER_URL",
    "REDIS_URL",
    "SECRET_KEY",
    "DJANGO_SETTINGS_MODULE",
    "TRADEHELM_DATABASE_ROLE",
    "TRADEHELM_DATABASE_POOL",
    "TRADEHELM_SITE_URL",
}


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def eventually(check, seconds=60):
    """Return the first true result of `check`."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, f"{check} was not true within {seconds} s"
        time.sleep(0.05)
    return result


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class Stack:
    """`with Stack(folder) as stack:` runs `up` on that home, and waits for its address.

    `env` adds variables. `command` replaces `manage.py`, and further options go to `Popen`.
    """

    def __init__(self, home, env=None, *, port=None, command=MANAGE, **popen_options):
        self.home = home if isinstance(home, Home) else Home(home)
        self.port = port or free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.env = {
            **{name: value for name, value in os.environ.items() if name not in NOT_INHERITED},
            "TRADEHELM_HOME": str(self.home.path),
            "TRADEHELM_ENV_FILE": os.devnull,
            **(env or {}),
        }
        self.process = None
        self._command = command
        self._popen_options = popen_options
        self._terminal = None

    def __enter__(self):
        return self.start()

    def __exit__(self, *exception):
        self.stop()

    def launch(self, *flags):
        """Start `up` without waiting for it."""
        self._terminal = tempfile.NamedTemporaryFile("ab", prefix="up-")  # noqa: SIM115
        self.process = subprocess.Popen(
            [*self._command, "up", "--port", str(self.port), *flags],
            env=self.env,
            stdin=subprocess.DEVNULL,
            stdout=self._terminal,
            stderr=subprocess.STDOUT,
            **self._popen_options,
        )
        return self

    def start(self, *flags):
        self.launch(*flags)
        try:
            # A fresh clone downloads its packages first.
            self.wait_for_output("Starting, with data|running at", seconds=600)
            self.wait_for_output(f"running at {re.escape(self.url)}", seconds=240)
        except BaseException:
            self.stop()
            raise
        return self

    def stop(self, signal_number=signal.SIGTERM):
        """Return the exit status."""
        self.process.send_signal(signal_number)
        try:
            return self.process.wait(90)
        finally:
            self.process.kill()

    @property
    def output(self):
        """All that the latest `up` has printed, emails included."""
        return Path(self._terminal.name).read_text(errors="replace")

    def wait_for_output(self, pattern, seconds=60):
        deadline = time.monotonic() + seconds
        while True:
            hopeless = self.process.poll() is not None or time.monotonic() > deadline
            if match := re.search(pattern, self.output):
                return match
            assert not hopeless, f"`up` did not print {pattern!r}:\n{self.output}"
            time.sleep(0.05)

    def pid_of(self, role):
        """The pid of web, backtests, housekeeping, beat, postgres or valkey; None while down."""
        family = Ledger(self.home).families.get(role)
        return family[0].pid if family and family[0].is_alive() else None

    def descendants(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def sandboxes(self):
        """The processes that hold agents' code."""
        found = []
        for process in self.descendants():
            with suppress(psutil.Error):
                if any(word.endswith("guest/start.py") for word in process.cmdline()):
                    found.append(process)
        return found

    def run(self, *arguments):
        """Run another command on the same home."""
        return subprocess.run(
            [*self._command, *arguments],
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
            **self._popen_options,
        )

    def token(self, email):
        result = self.run("token", email)
        assert result.returncode == 0, result.stderr
        return result.stdout.splitlines()[-1]
