"""Signal agents, and the alerts that are sent to them."""

import json
from urllib.parse import urlsplit

from django.test import Client

from tests.feeds import FeedTrader
from tests.trading import Trader


class _Listening:
    def create(self, code, params, **fields):
        return self.person.create("/api/agent-studio", {"kind": "signal", "name": "Ear"} | fields)

    def post(self, text, address=None):
        """As TradingView does: with no cookie and no token."""
        path = urlsplit(address or self.agent["signal_address"]).path
        return Client(enforce_csrf_checks=True).post(path, text, "text/plain; charset=utf-8")

    def alert(self, **body):
        return self.post(json.dumps(body))

    @property
    def alerts(self):
        return self.person.get(f"{self.path}/alerts")["results"]


class Listener(_Listening, Trader):
    pass


class FeedListener(_Listening, FeedTrader):
    pass
