"""Agents on accounts at a stand-in broker, under a clock that the test moves."""

from contextlib import contextmanager
from datetime import datetime

import pytest

from agents.runtime import feeds
from brokers.linked import connections
from brokers.linked.linking import choose_accounts, store_grant
from brokers.models import BrokerAccount
from brokers.venues import pacing
from brokers.venues.profiles import profile_of
from market.models import Stream
from risk.linked.tending import tend
from tests.feeds import FeedTrader

# New York has been open for half an hour.
MORNING = datetime.fromisoformat("2026-03-04T15:00:02Z")


@contextmanager
def standing_in(stand_in, clock=None):
    """Aims its adapter at it. With a clock, an adapter's waits move that instead."""
    with stand_in, pytest.MonkeyPatch.context() as patch:
        for name, value in stand_in.environment().items():
            patch.setenv(name, value)
        if clock:
            clock.move_to(MORNING)
            patch.setattr(pacing, "sleep", clock.shift)
        try:
            yield stand_in
        finally:
            for _, account_id in list(connections._venues):
                connections.disconnect(account_id)


def link(person, stand_in, *, live=False):
    """Gives the account as REST does, once it has been reconciled."""
    grant = person.do(store_grant, profile_of(stand_in.slug), stand_in.grant())
    lives = [f"live-{offer[0]}" for offer in grant.offers if offer[3]]
    key = lives[0] if live else f"demo-{stand_in.account_id}"
    [account] = person.do(choose_accounts, grant.id, [key])
    tend(person.workspace_id, account.id)
    return person.get(f"/api/broker-accounts/{account.id}")


class LinkedTrader(FeedTrader):
    def __init__(self, person, clock, stand_in, *signals, account=None, **fields):
        self.stand_in, self.floor, self.symbol = stand_in, stand_in.floor, stand_in.symbol
        usual = {"symbols": [self.symbol], "capital": 20_000, "sizing": "signal"}
        account = account or link(person, stand_in)
        super().__init__(person, clock, *signals, account=account, **usual | fields)

    def poll(self):
        with self.person.scope():
            streams = list(Stream.objects.values_list("id", "workspace"))
        for ids in streams:
            feeds.poll_and_wake(*ids)

    def send(self):
        tend(self.person.workspace_id, self.stored_account.id)

    def wait(self, seconds=1):
        """And then the account is tended."""
        self.clock.shift(seconds)
        self.send()
        return self

    @property
    def stored_account(self):
        with self.person.scope():
            return BrokerAccount.objects.get(pk=self.account["id"])
