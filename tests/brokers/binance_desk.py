"""A linked stand-in account, for the tests of the Binance adapter."""

import itertools
from contextlib import ExitStack
from datetime import timedelta
from decimal import Decimal

import pytest

from brokers.venues.binance import connector
from brokers.venues.messages import Deal, Happening, Offer, Ticket
from tests.brokers.standins.base import MemoryVault, Reply
from tests.brokers.standins.binance import BinanceStandIn
from tests.brokers.standins.floor import now

both_markets = pytest.mark.parametrize("market", ["spot", "perpetual"])


def failure(status, code, message="Synthetic.", **headers):
    return Reply(status, {"code": code, "msg": message}, headers)


class Desk:
    def __init__(self, stand_in, live, stack):
        self.stand_in, self.symbol, self._stack = stand_in, stand_in.symbol, stack
        self.floor = stand_in.live_floor if live else stand_in.floor
        self.api = "/api/v3" if self.floor.is_spot else "/fapi/v1"
        self.vault = MemoryVault(stand_in.grant(live))
        self.offer = Offer("any", "Any", "USDT", live, stand_in.market)
        self.opened, self._numbers = now(), itertools.count(1)
        self.restart()

    def restart(self):
        self.venue = connector.connect(self.vault, self.offer, lambda: None)
        self._stack.callback(self.venue.close)

    def ticket(self, side="buy", quantity="0.04", kind="market", reduces=False, **prices):
        client_id = f"th-{next(self._numbers):027}"
        terms = self.symbol, side, Decimal(quantity), kind, reduces, now(), Decimal(50_000)
        return Ticket(client_id, "0" * 32, *terms, **{k: Decimal(v) for k, v in prices.items()})

    def send(self, ticket):
        return ticket._replace(reference=self.venue.submit(ticket).reference)

    def protection(self, **levels):
        """A ticket for 0.04 that the account now holds."""
        self.floor.slip(self.symbol, "0.04")
        levels = levels or {"stop_loss": 49_000, "take_profit": 52_000}
        return self.ticket("sell", kind="protect", reduces=True, **levels)

    def report(self, ticket):
        return self.venue.look_up([ticket]).get(ticket.client_id)

    def standing(self):
        return self.venue.standing([self.symbol])

    def history(self, kind, recent=False):
        since = now() - timedelta(minutes=5) if recent else self.opened
        return [each for each in self.venue.history(since, [self.symbol]) if type(each) is kind]

    def deals(self, recent=False):
        return self.history(Deal, recent)

    def happenings(self):
        return self.history(Happening)


@pytest.fixture
def desks(paced, monkeypatch):
    with ExitStack() as stack:

        def open_desk(market="spot", live=False):
            stand_in = stack.enter_context(BinanceStandIn(market))
            for name, value in stand_in.environment().items():
                monkeypatch.setenv(name, value)
            return Desk(stand_in, live, stack)

        yield open_desk
