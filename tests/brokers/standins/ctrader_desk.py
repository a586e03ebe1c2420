"""What the cTrader tests share: a running stand-in, and venues on it."""

import itertools
import time
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from threading import Event

from brokers.venues.ctrader import connector
from brokers.venues.messages import Offer, Ticket
from tests.brokers.standins.base import MemoryVault
from tests.brokers.standins.ctrader import CTraderStandIn

BOOK, OTHER_BOOK = "a" * 32, "b" * 32
_numbers = itertools.count(1)


def ticket(side="buy", quantity=4000, kind="market", symbol="EURUSD", owner=BOOK, **more):
    reduces = more.pop("reduces", kind == "protect")
    prices = {name: Decimal(value) for name, value in more.items()}
    order = (f"th-{next(_numbers)}", owner, symbol, side, Decimal(quantity), kind, reduces)
    return Ticket(*order, datetime.now(UTC), Decimal(1), **prices)


def eventually(condition):
    """For what another thread is about to do."""
    deadline = time.monotonic() + 5
    while not condition():
        assert time.monotonic() < deadline
        Event().wait(0.002)


class Desk:
    def __init__(self, standin, stack):
        self.standin, self.floor, self._stack = standin, standin.floor, stack
        self.vault = MemoryVault(standin.grant())
        self.began = datetime.now(UTC) - timedelta(minutes=5)
        self.woken = Event()
        self.venue = self.connect(wake=self.woken.set)

    def connect(self, account_id=CTraderStandIn.account_id, vault=None, wake=lambda: None):
        offer = Offer(account_id, "", "USD", account_id == CTraderStandIn.live_account_id)
        venue = connector.connect(vault or self.vault, offer, wake)
        self._stack.callback(venue.close)
        return venue

    def send(self, *arguments, **options):
        """Gives the ticket."""
        sent = ticket(*arguments, **options)
        report = self.venue.submit(sent)
        assert report.status == "working", report
        return sent._replace(reference=report.reference)

    def report(self, sent):
        return self.venue.look_up([sent]).get(sent.client_id)

    def history(self, venue=None):
        return (venue or self.venue).history(self.began, [])

    def held(self):
        return {(h.symbol, h.owner): h.quantity for h in self.venue.standing([]).holdings}

    def last(self, name):
        return next(r for r in reversed(self.standin.requests) if r.DESCRIPTOR.name == name)

    def fail_once(self, name, error):
        def fail():
            raise error

        self.standin.before[name] = fail


@contextmanager
def opened(monkeypatch, **options):
    with CTraderStandIn(**options) as standin, ExitStack() as stack:
        for name, value in standin.environment().items():
            monkeypatch.setenv(name, value)
        yield Desk(standin, stack)
