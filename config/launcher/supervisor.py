"""Starts a home's processes, restarts those that die, and leaves none behind."""

import contextlib
import fcntl
import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from typing import NoReturn

from config.errors import CommandFailed
from config.home import Home
from config.launcher.ledger import Ledger, wait_for_exit
from config.launcher.logs import Log
from config.launcher.programs import Program
from config.launcher.signals import stop_signals_deferred
from config.launcher.terminal import say

FIRST_RESTART_DELAY_SECONDS = 0.5
LONGEST_RESTART_DELAY_SECONDS = 30
STEADY_AFTER_SECONDS = 30
SURVEY_INTERVAL_SECONDS = 1
SLOW_START_SECONDS = 30
LEFTOVER_GRACE_SECONDS = 3
KILL_WAIT_SECONDS = 10


class Child:
    def __init__(self, program: Program, log: Log, ledger: Ledger) -> None:
        self.program = program
        self.role = program.role
        self.log = log
        self.process: subprocess.Popen | None = None
        self._ledger = ledger
        self._started_at = 0.0
        self._restart_at = 0.0
        self._restart_delay = FIRST_RESTART_DELAY_SECONDS

    def start(self) -> None:
        self._started_at = time.monotonic()
        with stop_signals_deferred(), self.log.open_for_child() as log:
            stdout = None if self.program.prints_to_terminal else log
            self.process = self.program.spawn(stdout=stdout, stderr=log)
            self._ledger.add(self.role, self.process.pid)

    def ending(self) -> str | None:
        """How the process ended, or None while it runs."""
        status = self.process.poll() if self.process else None
        if status is None:
            return None
        return f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"

    def keep_alive(self) -> None:
        if ending := self.ending():
            self.kill_family()
            self._schedule_restart(ending)
        elif self.process is None and time.monotonic() >= self._restart_at:
            try:
                self.start()
            except (OSError, CommandFailed) as error:
                self._schedule_restart(f"could not start ({error})")

    def kill_family(self) -> None:
        """End whatever is left of the process and of those that it started."""
        if self.process is None:
            return
        with stop_signals_deferred():
            self._ledger.refresh()
            # Its group also holds orphans too young for the ledger to know.
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGKILL)
            _kill_recorded(self._ledger, self.role)
            self.process.wait()
            self.process = None

    def _schedule_restart(self, reason: str) -> None:
        now = time.monotonic()
        if now - self._started_at > STEADY_AFTER_SECONDS:
            self._restart_delay = FIRST_RESTART_DELAY_SECONDS
        say(
            f"{self.role} {reason}. Restarting it in {self._restart_delay:g} s; see {self.log.path}"
        )
        self._restart_at = now + self._restart_delay
        self._restart_delay = min(2 * self._restart_delay, LONGEST_RESTART_DELAY_SECONDS)


class Supervisor:
    def __init__(self, home: Home, ledger: Ledger) -> None:
        self.home = home
        self._ledger = ledger
        self._children: list[Child] = []
        self._survey_at = 0.0

    @contextlib.contextmanager
    def running(self, *programs: Program) -> Iterator[list[Child]]:
        """Run programs for the length of a block, then stop them together."""
        children = [Child(each, Log(self.home, each.role), self._ledger) for each in programs]
        self._children += children
        try:
            for child in children:
                child.start()
            yield children
        finally:
            self._stop(children)

    def run_to_end(self, program: Program, *, failure: str) -> None:
        with self.running(program) as (child,):
            while (ending := child.ending()) is None:
                self._pause(0.02)
            if child.process and child.process.returncode:
                raise CommandFailed(f"{failure}: {child.role} {ending}.\n{child.log.excerpt()}")

    def wait_until(self, is_ready: Callable[[], bool], *, seconds: float, failure: str) -> None:
        """A child that dies during start-up would die again, so it is reported, not restarted."""
        deadline = time.monotonic() + seconds
        reassure_at = time.monotonic() + SLOW_START_SECONDS
        while not is_ready():
            for child in self._children:
                if ending := child.ending():
                    raise CommandFailed(
                        f"Could not start: {child.role} {ending}.\n{child.log.excerpt()}"
                    )
            if time.monotonic() > deadline:
                raise CommandFailed(
                    f"{failure} within {seconds:g} s. See the logs in {self.home.folder('logs')}"
                )
            if time.monotonic() > reassure_at:
                reassure_at = deadline
                say(f"Still starting. The logs in {self.home.folder('logs')} may say why.")
            self._pause(0.05)

    def keep_alive(self) -> NoReturn:
        self._survey()
        while True:
            for child in self._children:
                child.keep_alive()
            self._pause(0.2)

    def _pause(self, seconds: float) -> None:
        time.sleep(seconds)
        if time.monotonic() > self._survey_at:
            self._survey()

    def _survey(self) -> None:
        began = time.thread_time()
        self._ledger.refresh()
        # Hundreds of sandboxes make a survey costly, and it is held to a hundredth of a core.
        pause = max(SURVEY_INTERVAL_SECONDS, 100 * (time.thread_time() - began))
        self._survey_at = time.monotonic() + pause
        for child in self._children:
            child.log.rotate_if_full()

    def _stop(self, children: Sequence[Child]) -> None:
        with stop_signals_deferred():
            self._ledger.refresh()
            asked_at = time.monotonic()
            for child in children:
                if child.process:
                    child.process.send_signal(child.program.stop_signal)
            for child in children:
                if child.process:
                    with contextlib.suppress(subprocess.TimeoutExpired):
                        child.process.wait(
                            asked_at + child.program.grace_seconds - time.monotonic()
                        )
                child.kill_family()
                self._children.remove(child)


@contextlib.contextmanager
def supervising(home: Home) -> Iterator[Supervisor]:
    """Take sole charge of a home, ending whatever a killed launcher left running in it."""
    with (home.folder("run") / "launcher.lock").open("a+") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            lock.seek(0)
            raise CommandFailed(
                f"Tradehelm is already running in {home.path} (process {lock.read() or '?'}). "
                "Stop it first, or set TRADEHELM_HOME to another folder to run a second one."
            ) from None
        lock.truncate(0)
        print(os.getpid(), end="", file=lock, flush=True)
        ledger = Ledger(home)
        _end_leftovers(ledger)
        yield Supervisor(home, ledger)


def _end_leftovers(ledger: Ledger) -> None:
    ledger.refresh()
    if any(member.is_alive() for family in ledger.families.values() for member in family):
        say("Stopping the processes left by an earlier run")
    heads = [family[0] for family in ledger.families.values()]
    for head in heads:
        head.send(signal.SIGTERM)
    wait_for_exit(heads, time.monotonic() + LEFTOVER_GRACE_SECONDS)
    ledger.refresh()
    for role in list(ledger.families):
        _kill_recorded(ledger, role)


def _kill_recorded(ledger: Ledger, role: str) -> None:
    family = ledger.families.get(role, [])
    for member in family:
        member.send(signal.SIGKILL)
    wait_for_exit(family, time.monotonic() + KILL_WAIT_SECONDS)
    ledger.forget(role)
