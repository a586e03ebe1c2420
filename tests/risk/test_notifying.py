"""Each event of trading becomes a notification, from the ledger."""

from accounts.models import User
from accounts.notifications.posting import REPLAY_RATION
from brokers.core.intents import Intent
from risk import halts, notifying
from risk.admission import propose
from risk.second_person import require_second_person
from tests.channels import told
from tests.feeds import FeedTrader
from tests.prices import bars
from tests.trading import Trader


def news(person, kind=""):
    for workspace_id in notifying.workspaces_with_news():
        notifying.read_ledger(workspace_id)
    assert notifying.workspaces_with_news() == []
    return told(person, kind and f"?kind={kind}")


def test_an_approval_its_fill_a_breaker_and_kills(owner, outsider):
    series, limits = bars(100, 100, 50, 50), {"max_daily_loss_pct": 10}
    trader = Trader(owner, "buy", series=series, autonomy="approval", limits=limits).start(1)
    assert told(owner) == []
    [asked] = news(owner)
    assert (asked["title"], asked["data"]["seq"]) == ("Buyer asks to buy 95 X", 1)
    assert asked["url"].endswith("/approvals")

    trader.do("decisions/1/approve")
    propose(trader.book, "X", Intent("sell"))
    trader.do("decisions/2/reject")
    trader.play(2).do("kill")
    halts.kill_platform(User.objects.create_user("staff@example.com", is_staff=True))
    assert [each["title"] for each in news(owner)[1:]] == [
        "Buyer bought 95 X at 100",
        "The breaker of Buyer tripped",
        f"{owner.user.email} killed Buyer",
        "staff@example.com killed the platform",
    ]
    [fill] = news(owner, "fill")
    assert fill["data"]["client_id"] == trader.list("orders", "client_id")[0]
    assert (fill["data"]["agent"], fill["data"]["quantity"]) == (str(trader.id), "95")
    assert "max_daily_loss_pct" in news(owner, "breaker")[0]["body"]
    assert news(outsider) == []


def test_a_looser_limit_asks_for_approval(owner):
    trader = Trader(owner).start()
    owner.do(require_second_person, True)
    owner.patch(trader.path, {"envelope": {"max_leverage": 200}})
    [asked] = news(owner, "approval")
    assert "max_leverage" in asked["body"]


def test_a_replay_is_rationed(owner, clock):
    Trader(owner, *["buy", "sell"] * 7).start(15)
    fills = news(owner, "fill")
    assert len(fills) == REPLAY_RATION + 1
    assert sum("rationed" in each["data"] for each in fills) == 1


def test_a_stale_feed_is_told_of_hourly(owner, exchange, clock):
    trader = FeedTrader(owner, clock).start(1)
    exchange.status = 503
    for time, count in (("12:03", 0), ("12:06", 1), ("13:05", 1), ("13:07", 2)):
        trader.at(f"2026-03-04T{time}:05Z").monitor()
        assert len(news(owner, "stale_feed")) == count
    assert news(owner)[0]["title"] == "Now has no current price for BTC/USDT"


def test_an_unknown_order(at, owner):
    desk = at("alpaca")
    desk.floor.faults.append("lost_reply")
    desk.trade("buy")
    [unknown] = news(owner, "unknown_order")
    assert unknown["data"]["symbol"] == desk.symbol
