"""The guest process and its pipes. No wait here is unbounded, whatever the guest does."""

import fcntl
import json
import os
import select
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from agents.sandbox.cpu import note_guest
from agents.sandbox.errors import AgentError, SandboxUnavailable
from agents.sandbox.guest.wire import HEADER, frame
from agents.sandbox.isolation import Isolation, guest_environment, package_origins, readable_paths
from agents.sandbox.limits import Limits
from agents.sandbox.output import Output

_MAX_REPLY_BYTES = 10_000_000
_READ_BYTES = 1 << 16
_WIDE_PIPE_BYTES = 1 << 20
_POLL_MILLISECONDS = 200
# The guest notices its own deadline first, and can then name the line that it was on.
_GRACE_SECONDS = 2
_CONFINE_SECONDS = 60
_EXIT_SECONDS = 0.2


def broken_protocol() -> AgentError:
    return AgentError("The agent interfered with the sandbox's own messages.")


def _policy(isolation: Isolation, limits: Limits) -> dict[str, Any]:
    return {
        "landlock": isolation.landlock,
        "seccomp": isolation.seccomp,
        "readable": readable_paths() if isolation.landlock else [],
        "packages": package_origins(),
        "memory_bytes": limits.memory_mb << 20,
        "cpu_seconds": limits.run_seconds + limits.start_seconds,
    }


class GuestProcess:
    """`while_waiting` is called several times a second during a wait, and may raise to end it."""

    def __init__(
        self, isolation: Isolation, limits: Limits, while_waiting: Callable[[], None]
    ) -> None:
        isolation.require_confinement()
        self.output = Output()
        self.output_allowance = limits.output_bytes
        self._while_waiting = while_waiting
        self._unsent = bytearray()
        self._is_blocked = False
        self._received = bytearray()
        self._guest_core: int | None = None
        guest_requests, self._requests = os.pipe()
        self._replies, guest_replies = os.pipe()
        self._printed, guest_printed = os.pipe()
        self._descriptors = [self._requests, self._replies, self._printed]
        try:
            self._process = subprocess.Popen(
                isolation.command(guest_requests, guest_replies),
                env=guest_environment(),
                cwd="/",
                stdin=subprocess.DEVNULL,
                stdout=guest_printed,
                stderr=guest_printed,
                pass_fds=(guest_requests, guest_replies),
                start_new_session=True,
            )
        except OSError as error:
            self._close_pipes()
            raise SandboxUnavailable(f"The sandbox could not start: {error}") from error
        finally:
            for descriptor in (guest_requests, guest_replies, guest_printed):
                os.close(descriptor)
        note_guest(self._process)
        os.set_blocking(self._requests, False)
        self._poll = select.poll()
        self._poll.register(self._printed, select.POLLIN)
        self._poll.register(self._replies, select.POLLIN)
        self.send(_policy(isolation, limits))

    @property
    def pid(self) -> int:
        return self._process.pid

    @property
    def is_alive(self) -> bool:
        note_guest(self._process)
        return self._process.poll() is None

    def send(self, message: dict[str, Any], blob: bytes = b"") -> None:
        if len(self._unsent) > _WIDE_PIPE_BYTES:
            raise broken_protocol()  # It answers what it has not read.
        self._unsent += frame(message, blob)
        self._write()

    def receive(self, seconds: float) -> dict[str, Any]:
        deadline = time.monotonic() + seconds + _GRACE_SECONDS
        while (reply := self._take_reply()) is None:
            overdue = time.monotonic() > deadline
            self._exchange(self._poll.poll(_POLL_MILLISECONDS))
            if overdue and not self._has_reply():
                raise AgentError(
                    f"The agent did not return within the time limit of {seconds:g} seconds."
                )
            self._while_waiting()
        return reply

    def close(self) -> None:
        note_guest(self._process)
        self._close_pipes()
        # An idle guest leaves by itself, which lets bubblewrap reap it.
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_EXIT_SECONDS)
        self._process.kill()
        self._process.wait()

    def wait_until_confined(self) -> None:
        try:
            self._guest_core = self.receive(_CONFINE_SECONDS)["core"]
        except AgentError as error:
            cause = self.output.text().strip().rpartition("\n")[2] or error.message
            raise SandboxUnavailable(f"The sandbox could not start: {cause}") from None

    def prepare_to_work_in_parallel(self) -> None:
        if sys.platform != "linux":
            return
        # Whole blocks must fit in the pipe, for the guest to read while the host is busy.
        with suppress(PermissionError):
            fcntl.fcntl(self._requests, fcntl.F_SETPIPE_SZ, _WIDE_PIPE_BYTES)
        # Linux keeps the two ends of a pipe on one core if they start there. Step aside once.
        cores = os.sched_getaffinity(0)
        if others := cores - {self._guest_core}:
            os.sched_setaffinity(0, others)
            os.sched_setaffinity(0, cores)

    def _exchange(self, ready: list[tuple[int, int]]) -> None:
        for descriptor, _ in ready:
            if descriptor == self._printed:
                self._read_output()
            elif descriptor == self._requests:
                self._write()
            elif data := os.read(self._replies, _READ_BYTES):
                self._received += data
            else:
                raise self._why_it_ended()

    def _write(self) -> None:
        try:
            del self._unsent[: os.write(self._requests, self._unsent)]
        except BlockingIOError:
            pass
        except BrokenPipeError:
            self._unsent.clear()  # The reply pipe tells why.
        was_blocked, self._is_blocked = self._is_blocked, bool(self._unsent)
        if self._is_blocked:
            self._poll.register(self._requests, select.POLLOUT)
        elif was_blocked:
            self._poll.unregister(self._requests)

    def _read_output(self) -> None:
        data = os.read(self._printed, _READ_BYTES)
        if not data:
            self._poll.unregister(self._printed)
        self.output.add(data)
        if self.output.size > self.output_allowance:
            raise AgentError(
                f"The agent printed too much output: over {self.output_allowance / 1e6:.0f} MB."
            )

    def _has_reply(self) -> bool:
        if len(self._received) < HEADER.size:
            return False
        size, blob_size = HEADER.unpack_from(self._received)
        if size > _MAX_REPLY_BYTES or blob_size:
            raise broken_protocol()
        return bool(len(self._received) >= HEADER.size + size)

    def _take_reply(self) -> dict[str, Any] | None:
        if not self._has_reply():
            return None
        end = HEADER.size + HEADER.unpack_from(self._received)[0]
        try:
            reply = json.loads(self._received[HEADER.size : end].decode())
        except (ValueError, RecursionError):
            raise broken_protocol() from None
        del self._received[:end]
        if not isinstance(reply, dict):
            raise broken_protocol()
        return reply

    def _why_it_ended(self) -> AgentError:
        note_guest(self._process)
        try:
            status = self._process.wait(_GRACE_SECONDS)
        except subprocess.TimeoutExpired:
            return broken_protocol()
        # bubblewrap reports a signal as 128 plus its number.
        cause = -status if status < 0 else status - 128
        if cause in (signal.SIGKILL, signal.SIGXCPU):
            return AgentError("The agent's process was killed, most likely for memory or CPU time.")
        if cause in signal.valid_signals():
            return AgentError(f"The agent's process crashed: {signal.strsignal(cause)}.")
        return AgentError(f"The agent ended its own process, with exit status {status}.")

    def _close_pipes(self) -> None:
        while self._descriptors:
            os.close(self._descriptors.pop())
