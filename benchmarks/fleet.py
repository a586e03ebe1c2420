"""Many code agents on one-minute bars by the wall clock, under `up`."""

import math
import os
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from typing import Any

import django
import psutil
import psycopg

from config.home import DATABASE_NAME, OWNER_ROLE
from tests.exchange_server import ExchangeServer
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


@contextmanager
def running_platform(**settings: str) -> Iterator[tuple[Stack, psycopg.Connection]]:
    """With Django set up on its servers, and a connection as the database's owner."""
    coins = {f"C{number}": _wave(number) for number in range(SYMBOLS)}
    with tempfile.TemporaryDirectory() as home, ExchangeServer(**coins) as exchange:
        settings |= {"TRADEHELM_BINANCE_URL": exchange.url, "TRADEHELM_RUNTIME_ENABLED": "1"}
        with Stack(home, settings) as stack:
            for name in ("DATABASE_URL", "REDIS_URL"):
                os.environ.pop(name, None)
            os.environ.update(stack.env, DJANGO_SETTINGS_MODULE="config.settings")
            django.setup()
            folder = str(stack.home.postgres_socket.parent)
            with psycopg.connect(
                host=folder, dbname=DATABASE_NAME, user=OWNER_ROLE, autocommit=True
            ) as database:
                yield stack, database


def new_person(number: int) -> Any:
    from accounts.actions.workspaces import create_own_workspace
    from accounts.models import User
    from tests.cast import Person

    return Person(create_own_workspace(User.objects.create_user(f"{number}@example.com")))


def new_agent(person: Any, number: int, count: int) -> Any:
    """One of `count`, on an account of its own."""
    from agents.actions import create_agent
    from brokers.actions import create_paper_account
    from risk.consent import accept_disclaimer
    from tests.trading import WIDE

    person.do(accept_disclaimer, 1)
    trading = {
        "accounts": [person.do(create_paper_account, "Paper", feed="binance").id],
        "symbols": [f"C{number * SYMBOLS // count}/USDT"],
        "autonomy": "full_auto",
        "envelope": WIDE,
    }
    params = {"turn": number % 20}
    return person.do(create_agent, "Agent", code=AGENT, params=params, trading=trading)


def wait_until_warm(database: psycopg.Connection, agents: int) -> None:
    warm = "SELECT count(*) FROM agents_run WHERE calls >= %s"
    eventually(lambda: column(database, warm, WARM_UP_BARS) == [agents], 900)
    print("Every agent has warmed up", flush=True)


def sleep_until_second(second: int) -> datetime:
    time.sleep((second - time.time()) % 60)
    return (datetime.now(UTC) + timedelta(seconds=0.01)).replace(microsecond=0, second=second)


def column(database: psycopg.Connection, query: str, *values: Any) -> list[Any]:
    return [row[0] for row in database.execute(query, values)]


def memory_of(processes: Iterable[psutil.Process]) -> int:
    """With shared pages counted once."""
    total = 0
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            total += process.memory_full_info().pss
    return total


def _wave(phase: int) -> Callable[[int], tuple[float, ...]]:
    def bar(minute: int) -> tuple[float, ...]:
        opens, closes = (100 + math.sin(each / 30 + phase) for each in (minute, minute + 1))
        return opens, max(opens, closes), min(opens, closes), closes

    return bar
