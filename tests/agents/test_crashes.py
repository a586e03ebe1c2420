"""Real processes are killed in the middle of a run."""

import http.client
import signal
from contextlib import suppress

import psutil
import pytest

from agents.starters import STARTERS
from market.samples import SAMPLES
from tests.remote import Remote
from tests.stack import Stack, eventually
from tests.trading import WIDE, as_csv

HANGS = "class Agent:\n    def on_bar(self, bar):\n        while True: pass\n"


def start(remote, code, dataset, speed):
    replay = {"dataset": dataset, "bars_per_second": speed}
    account = remote.create(
        "/api/broker-accounts", {"broker": "paper", "name": "P", "replay": replay}
    )
    remote.create("/api/disclaimer/accept", {"version": remote.get("/api/disclaimer")["version"]})
    body = {
        "name": "A",
        "code": code,
        "accounts": [account["id"]],
        "params": {"fast": 2, "slow": 5},
    }
    agent = remote.create("/api/agent-studio", body | {"autonomy": "full_auto", "envelope": WIDE})
    remote.create(f"/api/agent-studio/{agent['id']}/start")
    return f"/api/agent-studio/{agent['id']}", f"/api/broker-accounts/{account['id']}"


def played(remote, account):
    """Zero while the servers are away."""
    with suppress(OSError, http.client.HTTPException):
        status, reply = remote.request("GET", account)
        return reply["replay"]["bars_played"] if status == 200 else 0
    return 0


def kill(*processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


@pytest.mark.timeout(500)
def test_an_agent_carries_on_through_every_kind_of_crash_with_its_backtests_trades(tmp_path):
    with Stack(tmp_path) as stack:
        remote = Remote(stack)
        dataset = remote.upload(as_csv(SAMPLES["ibm"].load()[:300]))["id"]
        agent, account = start(remote, STARTERS["sma_crossover"].code, dataset, 20)

        for role in ("ticks", "valkey", "postgres", "everything"):
            before = eventually(lambda: played(remote, account))
            eventually(lambda before=before: played(remote, account) > before + 10, 120)
            assert played(remote, account) < 300
            if role == "everything":
                kill(psutil.Process(stack.process.pid), *stack.descendants())
                stack.process.wait()
                stack.start()
            else:
                kill(psutil.Process(stack.pid_of(role)))
                # What was in flight may still land, so progress is counted from after the restart.
                eventually(lambda role=role: stack.pid_of(role))

        remote.wait_for(agent, "stopped", seconds=180)
        backtest = remote.create("/api/backtests", {"agent": agent[-36:], "dataset": dataset})
        remote.wait_for(f"/api/backtests/{backtest['id']}", "done")
        tested = remote.get(f"/api/backtests/{backtest['id']}/trades")["results"]
        paper = remote.get(f"{agent}/trades")["results"]
        assert len(paper) > 25
        assert [t["pnl"] for t in paper] == [
            t["pnl"] for t in tested if t["exit_reason"] == "signal"
        ]
        assert "entries verify" in stack.run("verify_ledger").stdout


def test_a_hanging_agent_delays_no_other_and_a_kill_needs_no_redis(stack):
    remote = Remote(stack)
    ibm = remote.get("/api/datasets")["results"][0]["id"]
    healthy, account = start(remote, STARTERS["blank"].code, ibm, 20)
    eventually(lambda: played(remote, account))
    hanging, stuck = start(remote, HANGS, ibm, 20)
    eventually(lambda: played(remote, stuck))
    before = played(remote, account)
    eventually(lambda: played(remote, account) > before + 3)
    assert remote.get(hanging)["status"] == "running"
    assert "time limit" in remote.wait_for(hanging, "error")["error_log"]

    valkey = psutil.Process(stack.pid_of("valkey"))
    valkey.send_signal(signal.SIGSTOP)
    try:
        assert remote.create(f"{healthy}/kill")["status"] == "halted"
    finally:
        valkey.send_signal(signal.SIGCONT)
    eventually(lambda: not stack.sandboxes())
