"""Backtests through real Celery workers."""

import psutil
import pytest

from tests.remote import Remote
from tests.stack import eventually

ENDED = ("done", "failed", "cancelled")


@pytest.fixture(scope="module")
def remote(stack):
    return Remote(stack)


def start(remote, on_bar):
    code = f"import time\nclass Agent:\n    def on_bar(self, bar):\n        {on_bar}\n"
    agent = remote.create("/api/agent-studio", {"kind": "code", "name": "A", "code": code})
    ibm = remote.get("/api/datasets")["results"][0]
    backtest = remote.create("/api/backtests", {"agent": agent["id"], "dataset": ibm["id"]})
    return f"/api/backtests/{backtest['id']}"


def test_misbehaving_agents_fail_alone_and_the_worker_lives_on(remote, stack):
    worker = psutil.Process(stack.pid_of("backtests"))
    pool = worker.children()
    causes = {
        "while True: pass": "time limit",
        "bytearray(10**10)": "memory",
        "while True: print('x' * 999)": "printed too much",
        "import socket; socket.socket()": "network",
        f"open({str(stack.home.path / 'secret_key')!r})": "does not let agents use files",
    }
    started = {start(remote, line): cause for line, cause in causes.items()}
    for path, cause in started.items():
        assert cause in remote.wait_for(path, *ENDED)["error"]

    assert remote.wait_for(start(remote, "pass"), *ENDED)["status"] == "done"
    assert worker.children() == pool


def test_a_worker_killed_mid_run_leaves_nothing_running(remote, stack):
    path = start(remote, "time.sleep(0.05)")
    eventually(lambda: remote.get(path)["progress"] > 0)
    worker = psutil.Process(stack.pid_of("backtests"))
    for process in (worker, *worker.children()):
        process.kill()

    assert "worker stopped" in remote.wait_for(path, *ENDED)["error"]
    assert stack.sandboxes() == []
    assert remote.wait_for(start(remote, "pass"), *ENDED)["status"] == "done"


def test_an_oversized_request_is_refused_before_it_is_read(remote):
    status, reply = remote.request("POST", "/api/backtests", headers={"Content-Length": "9" * 10})
    assert (status, reply) == (413, {"detail": "The request is too large: the limit is 2 MB."})
