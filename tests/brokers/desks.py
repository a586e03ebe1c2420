"""One way to drive an account and to see the broker's side of it, for paper and each adapter."""

import multiprocessing
import pkgutil
import threading
from contextlib import contextmanager
from datetime import timedelta
from decimal import Decimal
from unittest import mock

from django.db.models import Q
from django.utils import timezone

from brokers.core.intents import Intent
from brokers.core.orders import OPEN, PROTECT
from brokers.models import (
    BrokerAccount,
    Fill,
    Order,
    PaperExecution,
    PaperOrder,
    PaperPosition,
    Position,
)
from brokers.venues import pacing
from market.feeds import sources
from market.feeds.calendars import ExchangeCalendar
from risk.admission import propose
from risk.live import catch_up
from tests.crashes import killed_after
from tests.exchange_server import ExchangeServer
from tests.feeds import FeedTrader, minute_of
from tests.linked import LinkedTrader, standing_in

STAND_INS = {
    "ctrader": ("ctrader:CTraderStandIn", {}),
    "ctrader-netted": ("ctrader:CTraderStandIn", {"netted": True}),
    "alpaca": ("alpaca:AlpacaStandIn", {}),
    "ibkr": ("ibkr:IbkrStandIn", {}),
    "binance-spot": ("binance:BinanceStandIn", {"market": "spot"}),
    "binance-perpetual": ("binance:BinanceStandIn", {"market": "perpetual"}),
}
# The agent itself says nothing. Tests propose in its name, which needs no sandbox.
LIMITS = {"max_orders_per_hour": 100_000}


@contextmanager
def desk_at(name, person, clock, monkeypatch):
    if name == "paper":
        with ExchangeServer() as server:
            monkeypatch.setenv("TRADEHELM_BINANCE_URL", server.url)
            exchange = sources.Exchange("binance", "Binance", "USDT")
            monkeypatch.setitem(sources.SOURCES, "binance", exchange)
            yield PaperDesk(person, clock, server)
    else:
        path, options = STAND_INS[name]
        stand_in = pkgutil.resolve_name(f"tests.brokers.standins.{path}")(**options)
        with standing_in(stand_in, clock):
            yield LinkedDesk(person, clock, stand_in)


class Desk:
    def begin(self):
        self.do("start")
        self.poll()
        self.send()

    def level(self, factor):
        """A price on every symbol's tick."""
        return round(self.first_price * Decimal(str(factor)), 2)

    def propose(self, action, share=None, **fields):
        quantity = self.quantity * Decimal(str(share)) if share else None
        if action == "buy":
            quantity = quantity or self.quantity
        with self.person.scope():
            book = self.book
            catch_up(book.account, [self.symbol])
            return propose(book, self.symbol, Intent(action, quantity, **fields))

    def trade(self, *arguments, **fields):
        decision = self.propose(*arguments, **fields)
        assert decision.verdict == "cleared", decision.reason
        self.send()
        return decision.order

    def kill_mid_send(self):
        """The doomed worker's waits move our clock too, which the stand-in reads."""
        ours, theirs = multiprocessing.Pipe()

        def follow():
            while (seconds := ours.recv()) is not None:
                self.clock.shift(seconds)
                ours.send(None)

        def wait(seconds):
            theirs.send(seconds)
            theirs.recv()
            self.clock.shift(seconds)

        threading.Thread(target=follow, daemon=True).start()
        self.clock.shift(10)  # For the worker to start.
        with mock.patch.object(pacing, "sleep", wait):
            killed_after(self.sending, self.send)
        theirs.send(None)
        self.clock.shift(10)

    def status_of(self, order):
        with self.person.scope():
            return Order.objects.get(pk=order.pk).status

    def held(self, *, external=False):
        with self.person.scope():
            rows = Position.objects.filter(symbol=self.symbol, book__is_external=external)
            return sum(each.direction * each.quantity for each in rows)

    def is_at_rest(self):
        """Nothing is open but stops that rest, and the account is in touch with its broker."""
        resting = Q(kind=PROTECT, status="working", cancel_requested=False, awaits_fills=False)
        with self.person.scope():
            is_away = BrokerAccount.objects.exclude(health__in=["", "connected"]).exists()
            return not (is_away or Order.objects.filter(~resting, status__in=OPEN).exists())

    def stop_wanted(self):
        with self.person.scope():
            guarded = Position.objects.exclude(stop_loss=None)
            return guarded.values_list("quantity", "stop_loss").first()

    def check_books(self, *, thoroughly=True):
        """No order twice, no fill lost, and the books equal to the broker's."""
        sent = [each for each in self.client_ids_received() if each]
        assert len(sent) == len(set(sent))
        with self.person.scope():
            booked = Fill.objects.values_list("execution_id", flat=True)
            assert len({each.partition("#")[0] for each in booked}) == self.fills_at_the_broker()
        assert self.held() + self.held(external=True) == self.held_at_the_broker()
        if thoroughly:
            self.verify()


class LinkedDesk(Desk, LinkedTrader):
    sending = "brokers.linked.broker.LinkedBroker.submit"

    def __init__(self, person, clock, stand_in):
        LinkedTrader.__init__(self, person, clock, stand_in, limits=LIMITS)
        self.quantity, self.first_price = stand_in.quantity, self.floor.prices[self.symbol]
        self.begin()

    def pass_time(self, seconds=20):
        self.clock.shift(seconds)
        self.keep_the_market_open()
        self.poll()
        self.send()

    def keep_the_market_open(self):
        calendar, now = ExchangeCalendar("XNYS"), timezone.now()
        session = calendar.session(now + timedelta(minutes=30))
        if session.opens > now:
            self.clock.move_to(session.opens + timedelta(minutes=5))

    def settle(self, seconds=20):
        self.floor.settle()
        self.pass_time(seconds)

    def move_price(self, factor):
        self.floor.set_price(self.symbol, self.level(factor))
        self.pass_time()

    def held_at_the_broker(self):
        return self.floor.held[self.symbol]

    def stop_at_the_broker(self):
        return self.floor.protection(self.symbol)

    def client_ids_received(self):
        return self.floor.received

    def fills_at_the_broker(self):
        return len(self.floor.fills)


class PaperDesk(Desk, FeedTrader):
    sending = "brokers.paper.PaperBroker.submit"
    symbol, quantity, first_price = "BTC/USDT", Decimal(10), Decimal(100)

    def __init__(self, person, clock, server):
        self._prices = [(0, 100.0)]
        server.minutes["BTC"] = lambda minute: (
            (next(price for since, price in reversed(self._prices) if since <= minute),) * 4
        )
        FeedTrader.__init__(self, person, clock, sizing="signal", limits=LIMITS)
        self.begin()

    def pass_time(self, seconds=60):
        self.clock.shift(max(seconds, 60))
        self.poll()
        self.send()
        self.monitor()
        self.send()

    settle = pass_time

    def move_price(self, factor):
        self._prices.append((minute_of(timezone.now()) + 1, float(self.level(factor))))
        self.pass_time(120)

    def held_at_the_broker(self):
        with self.person.scope():
            return sum(each.direction * each.quantity for each in PaperPosition.objects.all())

    def stop_at_the_broker(self):
        with self.person.scope():
            guarded = PaperPosition.objects.exclude(stop_loss=None)
            return guarded.values_list("quantity", "stop_loss").first()

    def client_ids_received(self):
        with self.person.scope():
            return list(PaperOrder.objects.values_list("client_id", flat=True))

    def fills_at_the_broker(self):
        with self.person.scope():
            return PaperExecution.objects.count()


def another(desk, *signals, **fields):
    trader = LinkedTrader(
        desk.person, desk.clock, desk.stand_in, *signals, **{"account": desk.account} | fields
    )
    trader.do("start", {"confirmation": "trade real money"})
    trader.poll()
    trader.send()
    return trader


def ask(trader, symbol, action, quantity=None, **fields):
    decision = propose(
        trader.book, symbol, Intent(action, quantity and Decimal(quantity), **fields)
    )
    trader.send()
    return decision
