"""A misbehaving agent fails alone. Every target here is a file or a socket that the test made."""

import os
import socket
from dataclasses import replace

import pytest

from agents.sandbox.errors import AgentError, SandboxUnavailable
from agents.sandbox.isolation import UNCONFINED_SWITCH, Isolation, host_isolation
from agents.sandbox.limits import Limits
from agents.sandbox.session import AgentBar, AgentSession
from backtests.engine.run import run_backtest
from brokers.core.terms import Terms
from tests.prices import bars

LIMITS = Limits(call_seconds=1, memory_mb=256)
LAYERS = {
    "all": {},
    "landlock and seccomp": {"bubblewrap": None},
    "bubblewrap and seccomp": {"landlock": False},
}


@pytest.fixture(params=LAYERS)
def isolation(request):
    """Each combination must hold alone. One that this host lacks falls back to what it has."""
    reduced = replace(host_isolation(), **LAYERS[request.param])
    return reduced if reduced.confines else host_isolation()


def attempt(body, isolation=None):
    """Run the lines as `on_bar`. Gives the error, or None, and the output."""
    code = "import ctypes, os, sys\nclass Agent:\n    def on_bar(self, bar):\n" + "".join(
        f"        {line}\n" for line in body.splitlines()
    )
    with AgentSession(LIMITS, isolation=isolation) as session:
        session.start(code, {"symbols": ["X"]})
        error = session.step([AgentBar("", 1, 1, 1, 1, 1, "X")]).error
        pid = session.pid
    assert not os.path.exists(f"/proc/{pid}")  # noqa: PTH110
    return error, session.output


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("while True: pass", "time limit of 1 seconds (line 4)"),
        (
            "while True:\n    try: import time; time.sleep(9)\n    except BaseException: pass",
            "time limit",
        ),
        (
            "import signal; signal.signal(signal.SIGALRM, signal.SIG_IGN)\nwhile True: pass",
            "time limit",
        ),
        ("hoard = bytearray(10**9)", "ran out of memory: it may use 256 MB"),
        ("self.hoard = []\nwhile True: self.hoard.append('x' * 10**5)", "ran out of memory"),
        ("while True: print('x' * 1000)", "printed too much"),
        ("while True: os.write(2, b'x' * 1000)", "printed too much"),
        ("import socket; socket.socket()", "does not let agents use the network"),
        ("import subprocess; subprocess.run(['true'])", "does not let agents"),
        ("os.system('true')", "does not let agents start processes"),
        ("os.fork()", "does not let agents start processes"),
        ("import threading; threading.Thread().start()", "does not let agents start threads"),
        ("os.environ['PATH']", "has no environment variables"),
        ("self.on_bar(bar)", "RecursionError"),
        ("ctypes.string_at(0)", "crashed"),
    ],
)
def test_it_fails_with_a_clear_message(body, message):
    error, _ = attempt(body)
    assert message in str(error)


def test_files_cannot_be_read_listed_or_written(isolation, tmp_path):
    secret = tmp_path / "secret"
    secret.write_text("hidden")
    for body in (
        f"print(open({str(secret)!r}).read())",
        f"print(os.listdir({str(tmp_path)!r}))",
        f"open({str(secret)!r}, 'w')",
        f"os.unlink({str(secret)!r})",
        f"os.chmod({str(secret)!r}, 0o777)",
        f"print(open({__file__!r}).read())",
        f"print(open('/proc/{os.getpid()}/environ').read())",
    ):
        error, output = attempt(body, isolation)
        assert "does not let agents use files" in str(error), body
        assert output == ""
    assert secret.read_text() == "hidden"


def test_the_environment_is_empty(isolation, monkeypatch):
    monkeypatch.setenv("PLANTED", "hidden")
    body = "print(dict(os.environ), ctypes.CDLL(None).getenv(b'PLANTED'))"
    assert attempt(body, isolation) == (None, "{} 0\n")


@pytest.mark.parametrize(
    "call",
    [
        f"socket({socket.AF_INET:d}, {socket.SOCK_STREAM:d}, 0)",
        f"socket({socket.AF_INET:d}, {socket.SOCK_DGRAM:d}, 0)",
        f"socket({socket.AF_UNIX:d}, {socket.SOCK_STREAM:d}, 0)",
        "fork()",
        "kill(os.getpid(), 0)",
        "setrlimit(4, bytes(16))",
        "memfd_create(b'hoard', 0)",
    ],
)
def test_the_kernel_refuses_what_goes_around_python(isolation, call):
    body = f"print(ctypes.CDLL(None, use_errno=True).{call}, ctypes.get_errno())"
    assert attempt(body, isolation) == (None, "-1 1\n")


@pytest.mark.parametrize(
    "reply",
    [
        "b'not a frame at all'",
        "frame({'row': 0, 'signals': [[5, {'action': 'buy'}]], 'finished': True})",
        "frame({'row': 0, 'signals': 7})",
        "frame({'row': 0, 'signals': [], 'finished': True, 'state': '[' * 10**5})",
        "frame({'row': 0, 'signals': []}) * 9",
    ],
)
def test_a_forged_reply_is_an_error_of_the_agent(reply):
    body = (
        "frame = sys.modules['agents.sandbox.guest.wire'].frame\n"
        f"os.write(int(sys.orig_argv[-1]), {reply})"
    )
    assert "interfered" in str(attempt(body)[0])


def test_text_that_a_database_or_terminal_would_choke_on_is_replaced():
    error, output = attempt(r"print('a\0\x1b[2J'); raise ValueError('b\0\ud800')")
    assert output == "a\ufffd\ufffd[2J\n"
    assert "b\ufffd\ufffd" in error.message


def test_without_isolation_agents_are_refused_unless_the_operator_says_so(monkeypatch):
    nothing = Isolation(landlock=False, seccomp=False, bubblewrap=None)
    for weak in (nothing, replace(nothing, seccomp=True), replace(nothing, landlock=True)):
        with pytest.raises(SandboxUnavailable, match=UNCONFINED_SWITCH):
            attempt("print(1)", weak)
    monkeypatch.setenv(UNCONFINED_SWITCH, "1")
    assert attempt("print(1)", nothing) == (None, "1\n")


def test_a_slow_agent_is_limited_by_the_call_and_not_by_the_block():
    code = """import time
class Agent:
    def on_bar(self, bar):
        if 1000 < bar["close"] <= 1004: time.sleep(0.4)
"""
    series = bars(*range(1, 2_001))
    assert run_backtest(code, [series], Terms(), limits=LIMITS).bars == 2_000
    with pytest.raises(AgentError, match="backtest took longer than the time limit"):
        run_backtest(code, [series], Terms(), limits=replace(LIMITS, run_seconds=1))
