"""Code agents on one-minute bars by the wall clock, under `up`. See docs/benchmarks.md."""

import argparse
import math
import os
import statistics
import tempfile
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

import django
import psutil
import psycopg

from config.home import DATABASE_NAME, OWNER_ROLE
from tests.exchange_server import ExchangeServer
from tests.remote import Remote
from tests.stack import Stack, eventually

SYMBOLS = 20
WARM_UP_BARS = 500
# A quarter of the agents order on every fifth bar, in turns, so each both buys and sells.
AGENT = """
from augy_indicators import sma

class Agent:
    def initialize(self, context):
        self.closes, self.turn, self.holds = [], context["params"]["turn"], False

    def on_fill(self, fill):
        self.holds = fill["position"] > 0

    def on_bar(self, bar):
        self.closes = self.closes[-199:] + [bar["close"]]
        average = sma(self.closes, 200)
        if int(bar["timestamp"][14:16]) % 5 != self.turn:
            return None
        if self.holds:
            return {"action": "sell"}
        return {"action": "buy", "stop_loss": 0.9 * (average or bar["close"])}
"""


class Minute(NamedTuple):
    delays: list[float]
    orders: int
    ticks_per_second: float
    empty_per_second: float


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("agents", 500), ("workspaces", 100), ("minutes", 10)):
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    coins = {f"C{number}": _wave(number) for number in range(SYMBOLS)}
    with tempfile.TemporaryDirectory() as home, ExchangeServer(**coins) as exchange:
        settings = {
            "CELERY_WORKER_INCLUDE": "benchmarks.empty_task",
            "TRADEHELM_BINANCE_URL": exchange.url,
            "TRADEHELM_RUNTIME_ENABLED": "1",
        }
        with Stack(home, settings) as stack:
            for name in ("DATABASE_URL", "REDIS_URL"):
                os.environ.pop(name, None)
            os.environ.update(stack.env, DJANGO_SETTINGS_MODULE="config.settings")
            django.setup()
            folder = str(stack.home.postgres_socket.parent)
            with psycopg.connect(
                host=folder, dbname=DATABASE_NAME, user=OWNER_ROLE, autocommit=True
            ) as database:
                _measure(stack, database, options)


def _wave(phase: int) -> Callable[[int], tuple[float, ...]]:
    def bar(minute: int) -> tuple[float, ...]:
        opens, closes = (100 + math.sin(each / 30 + phase) for each in (minute, minute + 1))
        return opens, max(opens, closes), min(opens, closes), closes

    return bar


def _measure(stack: Stack, database: psycopg.Connection, options: argparse.Namespace) -> None:
    database.execute("CREATE TABLE benchmark_rows (at timestamptz)")
    database.execute("GRANT INSERT ON benchmark_rows TO tradehelm_app")
    worker, remote = psutil.Process(stack.pid_of("ticks")), Remote(stack)
    idle_memory = _memory(worker)
    own_agent = _start_agents(remote.email, options.agents, options.workspaces)
    warm = "SELECT count(*) FROM agents_run WHERE calls >= %s"
    eventually(lambda: _column(database, warm, WARM_UP_BARS) == [options.agents], 900)

    print("Every agent has warmed up", flush=True)
    minutes = [_one_minute(database, worker, options.agents) for _ in range(options.minutes)]
    delays = sorted(delay for minute in minutes for delay in minute.delays)
    ticks = statistics.median(minute.ticks_per_second for minute in minutes)
    empty = statistics.median(minute.empty_per_second for minute in minutes)
    in_time = sum(delay < 60 for delay in delays)
    print(f"Decided before the next bar: {in_time} of {options.agents * options.minutes}")
    print(f"Ticks that placed an order: {sum(each.orders for each in minutes) / len(delays):.1%}")
    print(f"Ticks a second: {ticks:.0f}; empty tasks: {empty:.0f}; ratio {ticks / empty:.2f}")
    percentiles = statistics.quantiles(delays, n=100)
    print(f"Bar close to decision: median {percentiles[49]:.2f} s, 99th {percentiles[98]:.2f} s")
    print(f"Memory per agent: {(_memory(worker) - idle_memory) / options.agents / 1e6:.1f} MB")

    remote.get(f"/api/agent-studio/{own_agent}")  # The web server has been idle until now.
    closed = _sleep_until_second(0)
    ticking = "SELECT count(*) FROM agents_run WHERE awaits IS NULL OR awaits > %s"
    eventually(lambda: _column(database, ticking, closed) != [0])
    for name, path in (("an agent", f"agent-studio/{own_agent}"), ("a workspace", "workspace")):
        began = time.monotonic()
        status, reply = remote.request("POST", f"/api/{path}/kill", {})
        assert status < 300, reply
        print(f"Killing {name} among the ticks: {time.monotonic() - began:.2f} s")
    verified = stack.run("verify_ledger")
    print(verified.stderr or verified.stdout.splitlines()[-1])


def _start_agents(first_email: str, count: int, workspaces: int) -> object:
    """Each on an account of its own. Gives the id of one that the first user owns."""
    from accounts.actions.workspaces import create_own_workspace
    from accounts.models import Membership, User
    from accounts.tenancy import Crossing, across_workspaces
    from agents.actions import create_agent
    from agents.runtime.control import start_agent
    from brokers.actions import create_paper_account
    from risk.consent import accept_disclaimer
    from tests.cast import Person
    from tests.trading import WIDE

    with across_workspaces(Crossing.OWN_MEMBERSHIPS):
        people = [Person(Membership.objects.select_related().get(user__email=first_email))]
    for number in range(1, workspaces):
        people.append(
            Person(create_own_workspace(User.objects.create_user(f"{number}@example.com")))
        )
    for number in reversed(range(count)):
        person = people[number % workspaces]
        person.do(accept_disclaimer, 1)
        trading = {
            "accounts": [person.do(create_paper_account, "Paper", feed="binance").id],
            "symbols": [f"C{number * SYMBOLS // count}/USDT"],
            "autonomy": "full_auto",
            "envelope": WIDE,
        }
        params = {"turn": number % 20}
        agent = person.do(create_agent, "Agent", code=AGENT, params=params, trading=trading)
        person.do(start_agent, agent.id)
    return agent.id


def _one_minute(database: psycopg.Connection, worker: psutil.Process, agents: int) -> Minute:
    """The bar's ticks, and later in the same minute as many empty tasks on the same worker."""
    from config.celery import app

    closed = _sleep_until_second(0)
    _sleep_until_second(45)
    database.execute("TRUNCATE benchmark_rows")
    # The queue is filled first, so that this measures the worker and not the sender.
    worker.suspend()
    for _ in range(agents):
        app.send_task("benchmark.empty", queue="ticks")
    worker.resume()
    _sleep_until_second(59)
    empty = _column(database, "SELECT at FROM benchmark_rows")
    bar = (closed - timedelta(minutes=1)).isoformat()
    decided = _column(database, "SELECT decided_at FROM agents_call WHERE bar ->> 0 = %s", bar)
    sent = _column(
        database,
        "SELECT changed_at FROM brokers_order WHERE time = %s AND status = 'working'",
        closed,
    )
    # The ticks' span lasts until their orders are at the broker.
    minute = Minute(
        [(each - closed).total_seconds() for each in decided],
        len(sent),
        (len(decided) - 1) / (max(decided + sent) - min(decided)).total_seconds(),
        (len(empty) - 1) / (max(empty) - min(empty)).total_seconds(),
    )
    print(
        f"{closed:%H:%M}: {len(decided)} ticks at {minute.ticks_per_second:.0f} a second, "
        f"{len(empty)} empty tasks at {minute.empty_per_second:.0f}",
        flush=True,
    )
    return minute


def _sleep_until_second(second: int) -> datetime:
    time.sleep((second - time.time()) % 60)
    return (datetime.now(UTC) + timedelta(seconds=0.01)).replace(microsecond=0, second=second)


def _column(database: psycopg.Connection, query: str, *values: Any) -> list[Any]:
    return [row[0] for row in database.execute(query, values)]


def _memory(worker: psutil.Process) -> int:
    """Of the worker and its sandboxes, with shared pages counted once."""
    return sum(each.memory_full_info().pss for each in [worker, *worker.children(recursive=True)])


if __name__ == "__main__":
    main()
