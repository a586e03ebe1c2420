"""Two of each role, as real processes that share PostgreSQL and Redis and no folder."""

import json
import os
import signal
import subprocess
from contextlib import contextmanager, suppress
from types import SimpleNamespace

import psutil
import pytest

from agents.starters import STARTERS
from brokers.linked import connections
from config.home import Home
from market.samples import SAMPLES
from tests.agents.test_crashes import played, start
from tests.brokers.standins.ctrader import CTraderStandIn
from tests.config.test_launcher_up import is_healthy
from tests.linked import link, standing_in
from tests.remote import Remote
from tests.stack import MANAGE, Stack, eventually
from tests.trading import as_csv

ROLES = ("web", "ticks", "orders", "housekeeping", "backtests", "beat")
BARS = 250


class Host(Stack):
    def __init__(self, folder, env):
        super().__init__(folder / "home", env)
        self.folder, self.roles = folder, {}

    @contextmanager
    def running(self):
        self.folder.mkdir()
        options = {"web": ["--port", str(self.port)], "backtests": ["--concurrency", "1"]}
        try:
            for role in ROLES:
                with (self.folder / role).open("w") as log:
                    self.roles[role] = subprocess.Popen(
                        [*MANAGE, "run", role, *options.get(role, [])],
                        env=self.env,
                        stderr=log,
                        start_new_session=True,
                    )
            yield self
        finally:
            self.kill(*self.roles)

    def kill(self, *roles):
        for process in map(self.roles.pop, roles):
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def is_named(self, name):
        return any(f"-{process.pid}-" in name for process in self.roles.values())

    def sandboxes(self):
        return psutil.Process(self.roles["ticks"].pid).children()

    def logged(self, role):
        lines = (self.folder / role).read_text().splitlines(keepends=True)
        return [json.loads(line) for line in lines if line.startswith("{") and line.endswith("\n")]


def column(database, query):
    return [row[0] for row in database.execute(query)]


@pytest.mark.timeout(900)
def test_the_agents_and_connections_of_a_dead_host_move_to_the_other(
    database, owner, settings, tmp_path
):
    def holder():
        return "".join(column(database, "SELECT holder FROM accounts_duty WHERE name = 'brokers'"))

    def workers_of_runs():
        return column(database, "SELECT worker FROM agents_run WHERE ended_at IS NULL")

    def is_reconciled_when_due():
        synced = "SELECT synced_at FROM brokers_brokeraccount WHERE link_id NOTNULL"
        before = column(database, synced)
        database.execute(
            "UPDATE brokers_brokeraccount SET sync_due_at = now() WHERE link_id NOTNULL"
        )
        return eventually(lambda: column(database, synced) != before)

    with standing_in(CTraderStandIn()) as broker:
        link(owner, broker)
        connections.disconnect_all()
        dialled = broker.counts["connections"]
        shared = {
            "DATABASE_URL": Home.current().database_url,
            "REDIS_URL": Home.current().redis_url,
            "SECRET_KEY": settings.SECRET_KEY,
            "TRADEHELM_ENCRYPTION_KEYS": " ".join(settings.ENCRYPTION_KEYS),
            "TRADEHELM_RUNTIME_ENABLED": "1",
            "TRADEHELM_EMBEDDING_FOLDER": str(tmp_path),
        }
        with (
            Host(tmp_path / "a", shared).running() as a,
            Host(tmp_path / "b", shared).running() as b,
        ):
            alive = "SELECT name FROM accounts_worker WHERE alive_until > now()"
            eventually(lambda: len(column(database, alive)) == 8, 400)
            eventually(lambda: is_healthy(a) and is_healthy(b) and holder(), 200)
            doomed, survivor = (a, b) if a.is_named(holder()) else (b, a)
            token = owner.api.defaults["HTTP_AUTHORIZATION"].removeprefix("Bearer ")
            early, late = (
                Remote(SimpleNamespace(port=host.port, token=lambda email: token))
                for host in (doomed, survivor)
            )

            # Whichever worker takes the message, there is only ever the one connection.
            for _ in range(4):
                assert is_reconciled_when_due()
            assert (len(broker.clients), broker.counts["connections"]) == (1, dialled + 1)

            dataset = early.upload(as_csv(SAMPLES["ibm"].load()[:BARS]))["id"]
            agents = []
            while not all(any(map(host.is_named, workers_of_runs())) for host in (a, b)):
                agents.append(start(early, STARTERS["sma_crossover"].code, dataset, 1))
                eventually(lambda: all(workers_of_runs()))
            eventually(lambda: all(played(late, account) > 2 for _, account in agents))
            placed, sandboxes = sorted(workers_of_runs()), a.sandboxes() + b.sandboxes()
            assert len(sandboxes) == len(agents)

            database.execute(
                "UPDATE brokers_brokeraccount SET bars_per_second = 10 WHERE feed = ''"
            )
            eventually(lambda: all(late.get(f"{agent}/trades")["results"] for agent, _ in agents))
            assert (sorted(workers_of_runs()), a.sandboxes() + b.sandboxes()) == (placed, sandboxes)
            doomed.kill(*ROLES)
            assert not all(map(survivor.is_named, workers_of_runs()))

            for agent, _ in agents:
                late.wait_for(agent, "stopped", seconds=300)
            assert all(map(survivor.is_named, column(database, "SELECT worker FROM agents_run")))
            assert is_reconciled_when_due()
            assert survivor.is_named(holder())
            assert (len(broker.clients), broker.counts["connections"]) == (1, dialled + 2)

            backtest = late.create(
                "/api/backtests", {"agent": agents[0][0][-36:], "dataset": dataset}
            )
            late.wait_for(f"/api/backtests/{backtest['id']}", "done")
            tested = late.get(f"/api/backtests/{backtest['id']}/trades")["results"]
            closed = [trade for trade in tested if trade["exit_reason"] == "signal"]
            assert len(closed) > 20
            for agent, account in agents:
                assert essentials(late.get(f"{agent}/trades")["results"]) == essentials(closed)
                orders = late.get(f"{account}/orders")["results"]
                filled = [order for order in orders if order["status"] == "filled"]
                assert len(filled) == len(tested) + len(closed)
            assert "entries verify" in survivor.run("verify_ledger").stdout

            decided = {
                (line["run_id"], line["decision_id"])
                for line in survivor.logged("ticks")
                if "decision_id" in line
            }
            stored = database.execute(
                "SELECT run.id::text, d.id::text "
                "FROM agents_run run JOIN risk_decision d USING (book_id)"
            )
            assert decided
            assert decided <= set(stored)

            # With no worker and no beat left, the web server tells of a run that nobody ticks.
            survivor.kill("ticks", "orders", "housekeeping", "backtests", "beat")
            start(late, STARTERS["blank"].code, dataset, 1)
            database.execute("UPDATE agents_run SET due_at = now() - interval '1 minute'")
            [told] = eventually(lambda: late.get("/api/notifications?kind=overdue")["results"])
            assert told["title"] == "A is overdue"
    assert not any((host.folder / "home").exists() for host in (a, b))


def essentials(trades):
    return [(each["entry_time"], each["exit_time"], each["pnl"]) for each in trades]
