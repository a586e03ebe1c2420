"""Supervision, shown with small programs that misbehave on purpose."""

import json
import os
import subprocess
import sys

import psutil
import pytest

from config.errors import CommandFailed
from config.home import Home
from config.launcher import logs
from config.launcher.ledger import Identity, Ledger
from config.launcher.programs import Program
from config.launcher.supervisor import supervising
from tests.stack import eventually, is_alive

STUBBORN_FAMILY = """
import signal, subprocess, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
subprocess.Popen(["sleep", "60"])
subprocess.Popen(["sleep", "60"], start_new_session=True)
print("ready", flush=True)
time.sleep(60)
"""


@pytest.fixture
def home(tmp_path):
    return Home(tmp_path)


@pytest.fixture
def sleeper():
    with subprocess.Popen(["sleep", "60"]) as process:
        yield process
        process.kill()


def python_program(code, **options):
    return Program("example", [sys.executable, "-c", code], os.environ, **options)


def test_a_child_that_ignores_its_stop_signal_is_killed_with_its_family(home):
    program = python_program(STUBBORN_FAMILY, grace_seconds=0.2)
    with supervising(home) as supervisor, supervisor.running(program) as (child,):
        eventually(child.log.path.read_text)
        head = psutil.Process(child.process.pid)
        family = [head, *head.children()]
    assert [is_alive(process) for process in family] == [False] * 3
    assert Ledger(home).families == {}


def test_restarts_back_off(home, capsys):
    with supervising(home) as supervisor, supervisor.running(python_program("")) as (child,):
        messages = []

        def restarted_twice():
            child.keep_alive()
            messages.extend(capsys.readouterr().err.splitlines())
            return len(messages) == 2

        eventually(restarted_twice)
    assert "in 0.5 s" in messages[0]
    assert "in 1 s" in messages[1]


def test_a_death_during_start_up_is_reported_with_its_cause(home):
    with (
        supervising(home) as supervisor,
        supervisor.running(python_program("raise OSError('no room')")),
        pytest.raises(CommandFailed, match="example exited with status 1") as failure,
    ):
        supervisor.wait_until(lambda: False, seconds=30, failure="Not ready")
    assert "OSError: no room" in str(failure.value)
    assert "Traceback" not in str(failure.value)


def test_a_process_on_record_is_ended_at_the_next_start(home, sleeper):
    Ledger(home).add("web", sleeper.pid)
    with supervising(home):
        assert sleeper.poll() is not None


def test_a_stranger_with_a_recorded_pid_is_left_alone(home, sleeper):
    record = {"web": [{"pid": sleeper.pid, "started": Identity.of(os.getpid()).started}]}
    (home.folder("run") / "processes.json").write_text(json.dumps(record))
    with supervising(home):
        assert sleeper.poll() is None


def test_a_full_log_is_rotated_under_its_writer(home, monkeypatch):
    monkeypatch.setattr(logs, "LIMIT_BYTES", 4)
    log = logs.Log(home, "example")
    with log.open_for_child() as writer:
        os.write(writer.fileno(), b"0123456789")
        log.rotate_if_full()
        os.write(writer.fileno(), b"new")
    assert log.path.read_text() == "new"
    assert log.path.with_name("example.log.1").read_text() == "6789"
