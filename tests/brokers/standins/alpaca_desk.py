"""The adapter, connected to the stand-in, as Alpaca's own tests use it."""

import itertools
from contextlib import closing
from datetime import datetime
from decimal import Decimal

import pytest

from brokers.venues.alpaca import connector
from brokers.venues.messages import LEGS, Offer, Ticket
from tests.brokers.standins.alpaca import AlpacaStandIn
from tests.brokers.standins.base import MemoryVault
from tests.brokers.standins.floor import now

OPEN = datetime.fromisoformat("2026-03-04T15:00:00Z")


class Desk:
    def __init__(self, alpaca, clock):
        self.alpaca, self.floor, self.clock = alpaca, alpaca.floor, clock
        self.began, self._numbers = now(), itertools.count(1)
        self.exchanges, self._tampering = [], {}
        self._answer, alpaca.answer = alpaca.answer, self._record
        self.venue = None
        self.restart()

    def restart(self, secrets=None):
        self.close()
        offer = Offer(self.alpaca.account_id, "Paper", "USD", live=False)
        vault = MemoryVault(secrets or self.alpaca.grant())
        self.venue = connector.connect(vault, offer, lambda: None)

    def close(self):
        if self.venue:
            self.venue.close()

    def tamper(self, path, change):
        """`change` gets each reply to a path that ends so, and gives the one to send."""
        self._tampering[path] = change

    def ticket(self, side="buy", quantity=10, kind="market", symbol="IBM", reduces=False, **prices):
        terms = (symbol, side, Decimal(quantity), kind, reduces or kind == "protect")
        prices = {name: Decimal(price) for name, price in prices.items()}
        return Ticket(f"t-{next(self._numbers)}", "0" * 32, *terms, now(), Decimal(200), **prices)

    def send(self, *terms, **more):
        ticket = self.ticket(*terms, **more)
        report = self.venue.submit(ticket)
        assert report.status == "working", report
        return ticket._replace(reference=report.reference)

    def bracket(self, **levels):
        """The entry, and the ticket for its legs."""
        entry = self.send(**levels or {"stop_loss": 190, "take_profit": 220})
        legs = {"client_id": entry.client_id + LEGS, "kind": "protect", "side": "sell"}
        return entry, entry._replace(**legs, reduces=True)

    def protect(self, **levels):
        self.send()
        return self.send("sell", kind="protect", **levels or {"stop_loss": 190, "take_profit": 220})

    def report(self, ticket):
        return self.venue.look_up([ticket]).get(ticket.client_id)

    def state(self, ticket):
        return self.report(ticket)[:2]

    def history(self):
        return self.venue.history(self.began, [])

    def cost(self, call):
        before = len(self.exchanges)
        call()
        return len(self.exchanges) - before

    def _record(self, request):
        reply = self._answer(request)
        for path, change in self._tampering.items():
            if request.path.endswith(path):
                reply = change(reply)
        self.exchanges.append((request, reply))
        return reply


@pytest.fixture
def desk(paced, monkeypatch):
    paced.move_to(OPEN)
    with AlpacaStandIn() as alpaca, closing(Desk(alpaca, paced)) as desk:
        for name, value in alpaca.environment().items():
            monkeypatch.setenv(name, value)
        yield desk
