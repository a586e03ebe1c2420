"""An executor of a running agent, driven over REST."""

from tests.prices import bars
from tests.trading import Trader

GRID = {
    "start_price": 90,
    "end_price": 110,
    "levels": 4,
    "total_amount_quote": 3_420,
    "stop_loss": 80,
}
POSITION = {"total_amount_quote": 1_000, "stop_loss": 90}


def running(person, *rows, **fields):
    """An agent that signals nothing, at the close of its first bar."""
    return Trader(person, series=bars(*rows, *[rows[-1]] * 4), **fields).start(1)


def plan(trader, kind, **config):
    return {"agent": trader.agent["id"], "kind": kind, "config": {"symbol": "X", **config}}


class Working:
    def __init__(self, trader, kind, **config):
        self.trader, self.person = trader, trader.person
        self.id = self.person.create("/api/executors", plan(trader, kind, **config))["id"]
        self.path = f"/api/executors/{self.id}"

    def __getitem__(self, name):
        return self.person.get(self.path)[name]

    def after(self, bars):
        self.trader.play(bars)
        return self

    def rows(self, name):
        return self.person.get(f"{self.path}/{name}?limit=1000")["results"]

    @property
    def fills(self):
        return [(f["action"], round(f["quantity"], 6), f["price"]) for f in self.rows("fills")]

    @property
    def resting(self):
        return sorted(o["price"] for o in self.rows("orders") if o["status"] == "working")

    def stop(self, **body):
        return self.person.create(f"{self.path}/stop", body)
