"""An agent on a replay account, ticked by hand in the test's own process."""

from uuid import UUID

from agents.models import Run
from agents.runtime.tick import tick
from brokers.models import Book, BrokerAccount
from market.core.times import iso_time
from risk.verification import Verification
from tests.prices import FREE, LISTENING, bars

WIDE = {
    "max_daily_loss_pct": 100,
    "max_open_exposure": 1e9,
    "max_position_size": 1e9,
    "max_leverage": 100,
    "max_consecutive_losses": 1_000,
    "max_orders_per_hour": 1_000,
}
FLAT = bars(*[100] * 30)


def as_csv(series):
    rows = zip(
        map(iso_time, series.time.tolist()), *(c.tolist() for c in series.columns[1:]), strict=True
    )
    return "time,open,high,low,close,volume\n" + "".join(",".join(map(str, r)) + "\n" for r in rows)


def open_account(person, series=FLAT, **fields):
    dataset = person.upload(as_csv(series), symbol="X").json()["id"]
    # So slow that the clock moves only when a test says so.
    replay = {"dataset": dataset, "bars_per_second": 0.001}
    body = {"broker": "paper", "name": "Paper", "replay": replay, **FREE, **fields}
    return person.create("/api/broker-accounts", body)


class Trader:
    """`signals` has one for each bar. A bare word is an action."""

    def __init__(self, person, *signals, series=FLAT, account=None, limits=None, **fields):
        self.person = person
        self.account = account or open_account(person, series)
        script = [{"action": each} if isinstance(each, str) else each for each in signals]
        usual = {"code": LISTENING, "params": {"X": script}, "autonomy": "full_auto"}
        envelope = WIDE | (limits or {})
        self.agent = self.create(accounts=[self.account["id"]], envelope=envelope, **usual | fields)
        self.id = UUID(self.agent["id"])
        self.path = f"/api/agent-studio/{self.id}"
        self.account_path = f"/api/broker-accounts/{self.account['id']}"
        version = person.get("/api/disclaimer")["version"]
        person.create("/api/disclaimer/accept", {"version": version})

    def create(self, **fields):
        return self.person.agent(**fields)

    def do(self, verb, body=None):
        return self.person.create(f"{self.path}/{verb}", body)

    def start(self, bars=0):
        self.do("start")
        return self.play(bars)

    def tick(self):
        with self.person.scope():
            run = Run.objects.filter(agent=self.id).latest("created_at")
        tick(run.workspace_id, run.id, run.epoch)

    def play(self, bars=1):
        for _ in range(bars):
            with self.person.scope():
                BrokerAccount.objects.filter(pk=self.account["id"]).update(next_bar_at=None)
            self.tick()
        return self

    def play_to_the_end(self):
        with self.person.scope():
            BrokerAccount.objects.filter(pk=self.account["id"]).update(bars_per_second=1e6)
        while self.status == "running":
            self.play()
        return self

    def list(self, name, *fields):
        path = self.path if name in ("decisions", "trades") else self.account_path
        rows = self.person.get(f"{path}/{name}?limit=1000")["results"]
        picked = [tuple(row[field] for field in fields) for row in rows]
        return [each[0] for each in picked] if len(fields) == 1 else picked if fields else rows

    @property
    def status(self):
        return self.person.get(self.path)["status"]

    @property
    def standing(self):
        return self.person.get(self.path)["books"][0]

    @property
    def book(self):
        with self.person.scope():
            return Book.objects.select_related("account").get(agent_id=self.id)

    def verify(self):
        assert Verification(self.person.workspace_id).run().problems == []
