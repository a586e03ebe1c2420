"""Agents on current prices, under a clock that the test moves."""

from datetime import datetime, timedelta
from types import SimpleNamespace

import pytest
import time_machine
from django.utils import timezone

from agents import tasks
from agents.runtime import feeds
from market.feeds import sources
from market.models import Stream
from risk.dispatch import dispatch_paper
from tests.exchange_server import ExchangeServer
from tests.prices import FREE
from tests.trading import Trader

NOON = datetime.fromisoformat("2026-03-04T12:00:00Z")


def minute_of(moment):
    return int(moment.timestamp() // 60)


def scripted(*rows, start=NOON):
    """A minute's OHLC, from a row for each minute. The first and last prices go on for ever."""

    def bar(minute):
        row = rows[min(max(minute - minute_of(start), 0), len(rows) - 1)]
        return row if isinstance(row, tuple | None) else (row,) * 4

    return bar


@pytest.fixture
def clock():
    with time_machine.travel(NOON + timedelta(seconds=2), tick=False) as traveller:
        yield traveller


@pytest.fixture
def exchange(clock, monkeypatch):
    with ExchangeServer(BTC=scripted(100), ETH=scripted(10)) as server:
        monkeypatch.setenv("TRADEHELM_BINANCE_URL", server.url)
        monkeypatch.setitem(
            sources.SOURCES, "binance", sources.Exchange("binance", "Binance", "USDT")
        )
        yield server


@pytest.fixture
def yahoo(clock, monkeypatch):
    """Stands in at the library's boundary. `prices` has each session's price, by its date."""
    import pandas as pd
    import yfinance

    fake = SimpleNamespace(prices={}, error=None, frame=None, calls=[])

    def history(ticker, interval, start, end, **options):
        fake.calls.append((interval, start, end))
        if fake.error:
            raise fake.error
        if fake.frame is not None:
            return fake.frame
        rows = {}
        for day, price in fake.prices.items():
            minutes = pd.date_range(f"{day} 09:30", periods=390, freq="min", tz="America/New_York")
            begun = minutes[minutes <= timezone.now()]
            times = begun[:1].normalize() if interval == "1d" else begun
            rows |= {time: [price] * 4 + [1] for time in times if start <= time < end}
        columns = ["Open", "High", "Low", "Close", "Volume"]
        return pd.DataFrame(list(rows.values()), pd.DatetimeIndex(list(rows)), columns)

    monkeypatch.setattr(yfinance.Ticker, "history", history)
    return fake


class FeedTrader(Trader):
    def __init__(self, person, clock, *signals, feed="binance", symbols=("BTC/USDT",), **fields):
        body = {"broker": "paper", "name": "Now", "feed": feed, **FREE}
        account = fields.pop("account", None) or person.create("/api/broker-accounts", body)
        script = [{"action": each} if isinstance(each, str) else each for each in signals]
        usual = {"params": dict.fromkeys(symbols, script), "warmup_bars": 0}
        super().__init__(person, account=account, symbols=symbols, **usual | fields)
        self.clock = clock

    def start(self, bars=0):
        self.do("start")
        self.work()
        return self.play(bars)

    def poll(self):
        for stream_id in Stream.objects.values_list("id", flat=True):
            tasks.poll(stream_id)

    def send(self):
        dispatch_paper(self.person.workspace_id, self.account["id"])

    def monitor(self):
        feeds.monitor(self.person.workspace_id)

    def work(self):
        """All that the workers would do now, apart from the monitor."""
        self.poll()
        self.tick()
        self.send()
        return self

    def play(self, bars=1):
        for _ in range(bars):
            self.clock.shift(60)
            self.work()
        return self

    def at(self, moment):
        self.clock.move_to(datetime.fromisoformat(moment))
        return self.work()
