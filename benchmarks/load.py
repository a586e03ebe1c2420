"""Many workspaces, agents, websockets and ledger rows at once. See docs/benchmarks.md."""

import argparse
import json
import statistics
import sys
import time
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Any, NamedTuple

import httpx2
import psutil
import psycopg

from benchmarks import fleet
from benchmarks.audience import Audience, OpenPage
from benchmarks.fleet import column, sleep_until_second
from config.launcher.roles import ROLES
from tests.stack import Stack

FEW_ROWS = 1_000
# Of the ledger, for the one agent whose pages are timed.
WATCHED_SHARE = 0.1
TIMINGS = 40
# Among the ticks, among the monitor's announcements, and when all is quiet.
PROBE_SECONDS = (2, 16, 40)
NEWS_SECONDS = 15
MOST_GROWTH = 0.02
METRICS_TOKEN = "for-the-load-benchmark"


class Cost(NamedTuple):
    queries: int
    seconds: float


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    sizes = {"workspaces": 100, "agents": 500, "sockets": 200, "rows": 1_000_000, "minutes": 15}
    for name, default in sizes.items():
        parser.add_argument(f"--{name}", type=int, default=default, help="default: %(default)s")
    options = parser.parse_args()
    if min(vars(options).values()) < 1 or options.agents < options.workspaces:
        parser.error("each size must be at least 1, and each workspace needs an agent")
    if options.rows * WATCHED_SHARE < FEW_ROWS or options.minutes < 3:
        parser.error("it needs at least 10,000 rows and 3 minutes")
    with fleet.running_platform(TRADEHELM_METRICS_TOKEN=METRICS_TOKEN) as (stack, database):
        missed = Load(stack, database, options).run()
    sys.exit(f"Missed: {'; '.join(missed)}" if missed else 0)


class Load:
    def __init__(self, stack: Stack, database: psycopg.Connection, options: Any) -> None:
        from django.conf import settings

        settings.ALLOWED_HOSTS.append("testserver")  # Queries are counted in this process.
        self.stack, self.database, self.options = stack, database, options
        self.client = httpx2.Client(base_url=stack.url, timeout=120, trust_env=False)
        self.began = time.monotonic()
        self.people: list[Any] = []
        self.agents: list[tuple[Any, Any]] = []
        self.missed: list[str] = []

    def run(self) -> list[str]:
        """Gives the targets that were missed."""
        from agents.runtime.control import start_agent

        with self._without_sweeps():
            few, many = self._fill_and_time()
        for name in few:
            ratio = many[name].seconds / few[name].seconds
            self._judge(
                f"{name}, with few rows and with many",
                f"{few[name].queries} and {many[name].queries} queries, "
                f"{few[name].seconds * 1e3:.0f} and {many[name].seconds * 1e3:.0f} ms "
                f"({ratio:.2f})",
                few[name].queries == many[name].queries and ratio <= 2,
            )
        for person, agent in self.agents:
            person.do(start_agent, agent.id)
        fleet.wait_until_warm(self.database, self.options.agents)
        pids, pages = self._pids(), self._pages()
        with Audience(self.stack.url, pages):
            self._say(f"{len(pages)} websockets are open")
            first, probes, memory = self._watch()
        self._judge_ticks(first)
        self._judge_updates(pages, first, probes)
        self._judge_memory(memory)
        restarted = [role for role, pid in self._pids().items() if pid != pids[role]]
        self._judge("Processes that died", ", ".join(restarted) or "none", not restarted)
        self._judge_ledgers()
        return self.missed

    @contextmanager
    def _without_sweeps(self) -> Iterator[None]:
        beat = psutil.Process(self.stack.pid_of("beat"))
        beat.suspend()
        try:
            yield
        finally:
            beat.resume()

    def _fill_and_time(self) -> tuple[dict[str, Cost], dict[str, Cost]]:
        from benchmarks.history import add_history

        options = self.options
        watched, *others = self._add_workspace(0)
        add_history(self.database, watched, FEW_ROWS - self._rows())
        few = self._costs()
        for number in range(1, options.workspaces):
            others += self._add_workspace(number)
        self._say(f"Made {options.workspaces} workspaces and {options.agents} agents")
        each = int((options.rows * (1 - WATCHED_SHARE) - self._rows()) / max(len(others), 1))
        for book in others:
            add_history(self.database, book, each)
        add_history(self.database, watched, options.rows - self._rows())
        return few, self._costs()

    def _add_workspace(self, number: int) -> list[Any]:
        """Gives its agents' books."""
        from benchmarks.history import open_book

        person, count = fleet.new_person(number), self.options.agents
        numbers = range(number, count, self.options.workspaces)
        agents = [fleet.new_agent(person, each, count) for each in numbers]
        self.people.append(person)
        self.agents += [(person, agent) for agent in agents]
        return [open_book(person, agent) for agent in agents]

    def _rows(self) -> int:
        return int(column(self.database, "SELECT count(*) FROM risk_ledgerentry")[0])

    def _costs(self) -> dict[str, Cost]:
        from django.db import connection
        from django.test.utils import CaptureQueriesContext

        self.database.execute("VACUUM ANALYZE")  # As autovacuum would have, over a real past.
        person, agent = self.agents[0]
        count = "SELECT count(*) FROM risk_decision WHERE agent_id = %s"
        [decisions] = column(self.database, count, agent.id)
        self._say(f"{self._rows():,} ledger rows; the timed agent has {decisions:,} decisions")
        page, feed = f"/agent-studio/{agent.id}/trading", f"/api/agent-studio/{agent.id}/decisions"
        paths = {
            "Roster": "/agent-studio",
            "Roster over REST": "/api/agent-studio",
            "Decision feed": page,
            "Decision feed, oldest full page": f"{page}?page={decisions // 25}",
            "Decision feed over REST": feed,
            "Decision feed over REST, newest page": f"{feed}?offset={decisions - 200}",
        }
        headers = {
            "Cookie": _cookie(person),
            "Authorization": person.api.defaults["HTTP_AUTHORIZATION"],
        }
        seconds = defaultdict(list)
        for _ in range(TIMINGS):  # In turns, so that a busy moment falls on all alike.
            for name, path in paths.items():
                reply = self.client.get(path, headers=headers).raise_for_status()
                seconds[name].append(reply.elapsed.total_seconds())
        costs = {}
        for name, path in paths.items():
            client = person.api if path.startswith("/api/") else person.web
            client.get(path)
            with CaptureQueriesContext(connection) as queries:
                assert client.get(path).status_code == 200
            costs[name] = Cost(len(queries), statistics.median(seconds[name]))
        return costs

    def _pages(self) -> list[OpenPage]:
        """A workspace's first is its roster, and the rest are an agent's decisions."""
        agent_of = dict(reversed(self.agents))
        pages = []
        for number in range(self.options.sockets):
            person, path = self.people[number % len(self.people)], "/agent-studio"
            if number >= len(self.people):
                path += f"/{agent_of[person].id}/trading"
            pages.append(OpenPage(person.workspace_id, _cookie(person), path))
        return pages

    def _watch(self) -> tuple[datetime, int, list[dict[str, int]]]:
        """Gives the first bar's close, the number of probes, and each minute's memory."""
        from accounts.events import announce

        first, probes, memory = sleep_until_second(0), 0, []
        for minute in range(self.options.minutes):
            for second in PROBE_SECONDS:
                time.sleep(max(0, first.timestamp() + 60 * minute + second - time.time()))
                for each in (person.workspace_id for person in self.people):
                    announce(each, "probe", workspace=str(each), number=probes)
                probes += 1
            scrape = self.client.get(
                "/metrics", headers={"Authorization": f"Bearer {METRICS_TOKEN}"}
            )
            seconds = scrape.raise_for_status().elapsed.total_seconds()
            memory.append(self._memory())
            total = sum(memory[-1].values()) / 1e6
            self._say(f"Minute {minute + 1}: {total:,.0f} MB; /metrics took {seconds:.2f} s")
        time.sleep(max(NEWS_SECONDS, first.timestamp() + 60 * self.options.minutes - time.time()))
        return first, probes, memory

    def _pids(self) -> dict[str, int | None]:
        return {role: self.stack.pid_of(role) for role in (*ROLES, "valkey", "postgres")}

    def _memory(self) -> dict[str, int]:
        found = {}
        for role, pid in self._pids().items():
            process = psutil.Process(pid)
            children = process.children(recursive=True)
            if role == "ticks":
                found["sandboxes"], children = fleet.memory_of(children), []
            found[role] = fleet.memory_of([process, *children])
        return found

    def _judge_ticks(self, first: datetime) -> None:
        lags = column(
            self.database,
            """
            SELECT extract(epoch FROM decided_at - closed)::float
            FROM agents_call, LATERAL (SELECT (bar ->> 0)::timestamptz + '1 min' AS closed) AS bar
            WHERE closed >= %s AND closed < %s
            """,
            first,
            first + timedelta(minutes=self.options.minutes),
        )
        due, in_time = self.options.agents * self.options.minutes, sum(lag < 60 for lag in lags)
        self._judge(
            "Ticks decided before the next bar",
            f"{in_time:,} of {due:,}; bar close to decision: {_spread(lags)}",
            in_time == len(lags) == due,
        )

    def _judge_updates(self, pages: list[OpenPage], first: datetime, probes: int) -> None:
        sent = [[(str(page.workspace_id), number) for number in range(probes)] for page in pages]
        heard = sum(len(set(own) & set(page.probes)) for own, page in zip(sent, pages, strict=True))
        stray = sum(len(set(page.probes) - set(own)) for own, page in zip(sent, pages, strict=True))
        dropped = sum(page.was_dropped for page in pages)
        self._judge(
            "Numbered probes heard",
            f"{heard:,} of {probes * len(pages):,}; {stray} stray; {dropped} sockets dropped",
            heard == probes * len(pages) and not stray and not dropped,
        )
        changes, waits = self._changes(first), []
        for page in pages:
            news = [*page.heard["trading"], float("inf")]
            waits += [news[bisect_left(news, at)] - at for at in changes[page.workspace_id]]
        told = [wait for wait in waits if wait < NEWS_SECONDS]
        self._judge(
            f"Verdicts and order changes announced to each socket within {NEWS_SECONDS} s",
            f"{len(told):,} of {len(waits):,}; {_spread(told)}",
            0 < len(told) == len(waits),
        )
        seconds = [each for page in pages for each in page.fetch_seconds]
        failed = sum(page.failed_fetches for page in pages)
        self._judge(
            "Pages fetched again",
            f"{len(seconds):,}, of which {failed} failed; {_spread(seconds)}",
            bool(seconds) and not failed,
        )

    def _changes(self, first: datetime) -> dict[Any, list[float]]:
        """By workspace, when its ledger says that they happened."""
        last = first + timedelta(minutes=self.options.minutes, seconds=-NEWS_SECONDS)
        entries = self.database.execute(
            "SELECT workspace_id, body FROM risk_ledgerentry WHERE kind IN ('verdict', 'order') "
            "AND (body::json ->> 'at')::timestamptz BETWEEN %s AND %s",
            [first, last],
        )
        changes = defaultdict(list)
        for workspace_id, body in entries:
            changes[workspace_id].append(datetime.fromisoformat(json.loads(body)["at"]).timestamp())
        return changes

    def _judge_memory(self, minutes: list[dict[str, int]]) -> None:
        """The first third is left for caches, thread pools and connections to fill."""
        third = len(minutes) // 3
        middle, last = (
            {name: statistics.median(each[name] for each in part) / 1e6 for name in minutes[0]}
            for part in (minutes[-2 * third : -third], minutes[-third:])
        )
        for name, before in middle.items():
            self._judge(
                f"Memory of {name}, in the middle third and the last",
                f"{before:,.1f} and {last[name]:,.1f} MB",
                last[name] <= before * (1 + MOST_GROWTH),
            )

    def _judge_ledgers(self) -> None:
        from risk.verification import Verification

        results = [Verification(person.workspace_id).run() for person in self.people]
        problems = [problem for each in results for problem in each.problems]
        figures = f"{sum(each.entries for each in results):,} entries, {len(problems)} problems"
        self._judge("Ledgers", " ".join([figures, *problems[:3]]), not problems)

    def _judge(self, name: str, figures: str, is_met: bool) -> None:
        print(f"{'met   ' if is_met else 'MISSED'} {name}: {figures}", flush=True)
        self.missed += [] if is_met else [name]

    def _say(self, text: str) -> None:
        print(f"{time.monotonic() - self.began:5.0f} s  {text}", flush=True)


def _cookie(person: Any) -> str:
    return "; ".join(f"{name}={each.value}" for name, each in person.web.cookies.items())


def _spread(seconds: list[float]) -> str:
    if not seconds:
        return "none"
    return f"median {statistics.median(seconds):.2f} s, longest {max(seconds):.2f} s"


if __name__ == "__main__":
    main()
