"""Code agents on one-minute bars by the wall clock, under `up`. See docs/benchmarks.md."""

import argparse
import statistics
import time
from datetime import timedelta
from typing import NamedTuple

import psutil
import psycopg

from benchmarks import fleet
from benchmarks.fleet import column, sleep_until_second
from tests.remote import Remote
from tests.stack import Stack, eventually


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
    with fleet.running_platform(CELERY_WORKER_INCLUDE="benchmarks.empty_task") as (stack, database):
        _measure(stack, database, options)


def _measure(stack: Stack, database: psycopg.Connection, options: argparse.Namespace) -> None:
    database.execute("CREATE TABLE benchmark_rows (at timestamptz)")
    database.execute("GRANT INSERT ON benchmark_rows TO tradehelm_app")
    worker, remote = psutil.Process(stack.pid_of("ticks")), Remote(stack)
    idle_memory = _memory(worker)
    own_agent = _start_agents(remote.email, options.agents, options.workspaces)
    fleet.wait_until_warm(database, options.agents)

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
    closed = sleep_until_second(0)
    ticking = "SELECT count(*) FROM agents_run WHERE awaits IS NULL OR awaits > %s"
    eventually(lambda: column(database, ticking, closed) != [0])
    for name, path in (("an agent", f"agent-studio/{own_agent}"), ("a workspace", "workspace")):
        began = time.monotonic()
        status, reply = remote.request("POST", f"/api/{path}/kill", {})
        assert status < 300, reply
        print(f"Killing {name} among the ticks: {time.monotonic() - began:.2f} s")
    verified = stack.run("verify_ledger")
    print(verified.stderr or verified.stdout.splitlines()[-1])


def _start_agents(first_email: str, count: int, workspaces: int) -> object:
    """Gives the id of one that the first user owns."""
    from accounts.models import Membership
    from accounts.tenancy import Crossing, across_workspaces
    from agents.runtime.control import start_agent
    from tests.cast import Person

    with across_workspaces(Crossing.OWN_MEMBERSHIPS):
        people = [Person(Membership.objects.select_related().get(user__email=first_email))]
    people += map(fleet.new_person, range(1, workspaces))
    for number in reversed(range(count)):
        person = people[number % workspaces]
        agent = fleet.new_agent(person, number, count)
        person.do(start_agent, agent.id)
    return agent.id


def _one_minute(database: psycopg.Connection, worker: psutil.Process, agents: int) -> Minute:
    """The bar's ticks, and later in the same minute as many empty tasks on the same worker."""
    from config.celery import app

    closed = sleep_until_second(0)
    sleep_until_second(45)
    database.execute("TRUNCATE benchmark_rows")
    # The queue is filled first, so that this measures the worker and not the sender.
    worker.suspend()
    for _ in range(agents):
        app.send_task("benchmark.empty", queue="ticks")
    worker.resume()
    sleep_until_second(59)
    empty = column(database, "SELECT at FROM benchmark_rows")
    bar = (closed - timedelta(minutes=1)).isoformat()
    decided = column(database, "SELECT decided_at FROM agents_call WHERE bar ->> 0 = %s", bar)
    sent = column(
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


def _memory(worker: psutil.Process) -> int:
    return fleet.memory_of([worker, *worker.children(recursive=True)])


if __name__ == "__main__":
    main()
