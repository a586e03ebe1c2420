import random
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from agents.models import Call, Run
from agents.runtime import feeds, lease, placement, warm
from agents.starters import STARTERS
from brokers.models import PaperPosition
from market.core.series import Series
from market.core.times import from_datetime
from tests.crashes import killed_after
from tests.feeds import NOON, FeedTrader, minute_of, scripted
from tests.prices import random_signal, random_walk
from tests.trading import as_csv

COUNTER = """class Agent:
    seen = 0
    def on_bar(self, bar):
        self.seen += 1
        return {"action": "buy", "reason": f"{self.seen} {bar['timestamp'][11:16]}"}
"""
STOCK = {"feed": "yahoo", "symbols": ("IBM",), "interval": "1d"}


def calls(owner):
    with owner.scope():
        return list(Call.objects.order_by("number"))


@pytest.fixture
def woken(monkeypatch):
    messages = []
    for module in (feeds, lease, placement):
        monkeypatch.setattr(module, "enqueue", lambda task, *ids, **options: messages.append(task))
    return messages


@pytest.mark.parametrize("code", [None, STARTERS["sma_crossover"].code], ids=["random", "template"])
def test_a_feed_makes_the_trades_of_a_backtest_on_the_same_bars(owner, exchange, clock, code):
    walk, chance = random_walk(3, 45, volatility=0.02), random.Random(5)
    minutes = from_datetime(NOON) + (walk.time - walk.time[0]) // 1_440
    series = Series("BTC/USDT", minutes, *walk.columns[1:])
    rows = zip(*(column.tolist() for column in series.columns[1:5]), strict=True)
    exchange.minutes["BTC"] = scripted(*rows)
    signals = [random_signal(chance, close) or random_signal(chance, close) for close in walk.close]
    own = {"code": code, "params": {"fast": 2, "slow": 5}} if code else {}
    trader = FeedTrader(owner, clock, *signals, fee=0.001, slippage_bps=5, **own).start(45)
    trader.monitor()

    dataset = owner.upload(as_csv(series), symbol="BTC/USDT").json()
    tested = owner.tested_trades(owner.backtest(trader.agent, dataset))
    expected = [trade for trade in tested if trade["exit_reason"] != "end_of_data"]
    assert len(expected) > 2
    assert trader.list("trades") == [each | {"account": trader.account["id"]} for each in expected]
    trader.verify()


@pytest.mark.parametrize(
    "step",
    [
        "market.feeds.streams.StreamBar.objects.bulk_create",
        "risk.live.reconcile",
        "agents.runtime.warm.WarmAgent.feed",
        "agents.runtime.recording.propose",
        "agents.runtime.lease.Lease.release",
        "brokers.paper.PaperBroker.submit",
    ],
)
def test_a_kill_just_after_any_step_repeats_no_order_and_loses_no_state(
    owner, exchange, clock, step
):
    exchange.minutes["BTC"] = scripted(*range(100, 110))
    trader = FeedTrader(owner, clock, "buy", "sell", "buy", "sell").start(1)
    clock.shift(60)
    killed_after(step, trader.work)
    clock.shift(31)
    trader.work().play(3)
    assert trader.list("fills", "price") == [101, 102, 103, 104]
    trader.verify()


def test_a_new_run_is_warmed_up_on_500_bars_whose_signals_are_discarded(owner, exchange, clock):
    trader = FeedTrader(owner, clock, code=COUNTER, warmup_bars=None).start()
    assert (len(calls(owner)), trader.list("decisions")) == (500, [])
    warm.discard(calls(owner)[0].run_id)
    assert trader.play().list("decisions", "reasoning", "verdict") == [("501 12:00", "cleared")]


def test_an_hourly_agent_sees_only_closed_hours_and_its_stop_works_between_them(
    owner, exchange, clock
):
    exchange.minutes["BTC"] = scripted(*[100] * 70, (100, 100, 90, 99), 99)
    buy = {"action": "buy", "stop_loss": 95}
    trader = FeedTrader(owner, clock, buy, interval="1h").start().at("2026-03-04T12:59:30Z")
    assert calls(owner) == []
    trader.at("2026-03-04T13:00:02Z").at("2026-03-04T13:11:02Z").monitor()
    assert trader.list("trades", "entry_time", "exit_time", "exit_price") == [
        ("2026-03-04T13:00:00+00:00", "2026-03-04T13:10:00+00:00", 95)
    ]
    trader.at("2026-03-04T14:00:02Z")
    assert [[each["action"] for _, each in call.callbacks] for call in calls(owner)] == [
        [],
        ["buy", "sell"],
    ]


def test_the_monitor_marks_a_stopped_agents_book_and_keeps_its_prices_coming(
    owner, exchange, clock, woken
):
    exchange.minutes["BTC"] = scripted(100, 100, 100, 90, 100)
    trader = FeedTrader(owner, clock, "buy", limits={"max_daily_loss_pct": 5}).start(2)
    trader.do("stop")
    clock.shift(180)
    woken.clear()
    feeds.request_polls()
    feeds.request_monitoring()
    assert woken == ["agents.poll", "agents.monitor_workspace"]
    trader.poll()
    trader.monitor()
    assert "9.50%" in trader.standing["breaker"]

    owner.post(f"/api/positions/{trader.list('positions', 'id')[0]}/close")
    clock.shift(60)
    woken.clear()
    feeds.request_polls()
    feeds.request_monitoring()
    assert (trader.list("trades", "exit_price"), woken) == ([100], [])


def test_a_run_is_woken_by_its_bar_but_not_while_a_worker_has_it(owner, exchange, clock, woken):
    trader = FeedTrader(owner, clock, interval="5m", warmup_bars=1).start()
    woken.clear()
    clock.shift(60)
    trader.poll()
    assert woken == []
    clock.shift(240)
    trader.poll()
    assert set(woken) == {"agents.tick"}

    woken.clear()
    with owner.scope():
        Run.objects.update(awaits=None)
    clock.shift(300)
    trader.poll()
    assert woken == []


def test_a_quiet_feed_is_shown_blocks_new_risk_and_fills_nothing_at_an_old_price(
    owner, exchange, clock
):
    exchange.minutes["BTC"] = scripted(*[100] * 6, 80, 70)
    holder = FeedTrader(owner, clock, "buy", capital=1_000).start(2)
    asker = FeedTrader(owner, clock, "buy", account=holder.account, autonomy="approval").start(1)
    exchange.status = 503
    asker.at("2026-03-04T12:06:05Z")
    assert asker.standing["feeds"][0]["condition"] == "quiet"
    for page in ("/agent-studio", "/risk", f"{asker.path[4:]}/trading", holder.account_path[4:]):
        assert "quiet" in owner.web.get(page).text.replace("button quiet", "").replace('"quiet', "")
    assert asker.do("decisions/1/approve")["reason"].startswith("feed: BTC/USDT has had no price")

    owner.post(f"/api/positions/{holder.list('positions', 'id')[0]}/close")
    assert holder.list("trades") == []
    exchange.status = 200
    holder.at("2026-03-04T12:09:02Z")
    assert holder.list("trades", "exit_price") == [80]
    assert asker.standing["feeds"][0]["condition"] == "current"


@pytest.mark.parametrize(
    ("autonomy", "verdict"), [("full_auto", "cleared"), ("approval", "pending")]
)
def test_after_an_outage_old_entries_are_dropped_and_a_missed_exit_is_not(
    owner, exchange, clock, autonomy, verdict
):
    exchange.minutes["BTC"] = lambda minute: (100 + minute - minute_of(NOON),) * 4
    trader = FeedTrader(owner, clock, "buy", None, "short", "sell", None).start(2)
    owner.patch(trader.path, {"autonomy": autonomy})
    trader.at("2026-03-04T12:30:02Z").play()
    assert [call.bar[4] for call in calls(owner)] == list(range(100, 131))
    assert trader.list("decisions", "verdict") == ["cleared", "expired", verdict]
    assert trader.list("fills", "price") == ([101, 130] if verdict == "cleared" else [101])


@pytest.mark.parametrize(
    ("delay", "price", "status"),
    [(60, 100.9, "working"), (60, 101.1, "voided"), (200, 100, "voided")],
)
def test_a_queued_entry_expires_with_time_or_a_move(owner, exchange, clock, delay, price, status):
    exchange.minutes["BTC"] = scripted(100, price)
    trader = FeedTrader(owner, clock, "buy").start()
    clock.shift(60)
    trader.poll()
    trader.tick()
    clock.shift(delay)
    trader.poll()
    trader.send()
    assert trader.list("orders", "status") == [status]
    assert trader.list("decisions", "verdict") == ["expired" if status == "voided" else "cleared"]
    trader.verify()


def test_symbols_share_the_capital_and_one_without_bars_holds_up_no_other(owner, exchange, clock):
    exchange.minutes["ETH"] = scripted(10, 10, 10, None)
    symbols = ("ETH/USDT", "BTC/USDT")
    trader = FeedTrader(owner, clock, "buy", symbols=symbols).start(2)
    assert trader.list("positions", "symbol", "quantity") == [("BTC/USDT", 47.5), ("ETH/USDT", 475)]
    assert [call.bar[-1] for call in calls(owner)] == [*symbols, *symbols]

    trader.play()
    assert len(calls(owner)) == 4
    trader.at("2026-03-04T12:03:40Z").at("2026-03-04T12:04:02Z")
    assert len(calls(owner)) == 6
    clock.shift(25)
    trader.work()
    assert [call.bar[-1] for call in calls(owner)][6:] == ["BTC/USDT"]


def friday_signal(owner, yahoo, clock, signal="buy", **fields):
    yahoo.prices = {"2026-03-05": 100, "2026-03-06": 100, "2026-03-09": 110}
    clock.move_to(NOON + timedelta(days=2, hours=8, minutes=58))
    trader = FeedTrader(owner, clock, signal, **STOCK, **fields).start()
    return trader.at("2026-03-06T21:05:10Z")


def at_mondays_open(trader, moment="13:31:02"):
    trader.at(f"2026-03-09T{moment}Z").monitor()
    trader.verify()
    return trader.list("decisions", "verdict")[0], trader.list("fills", "price", "time")


def test_a_signal_at_the_close_waits_for_the_open_and_fills_there(owner, yahoo, clock):
    trader = friday_signal(
        owner, yahoo, clock, limits={"max_orders_per_hour": 1, "max_leverage": 1}
    )
    trader.at("2026-03-08T12:00:00Z").monitor()
    assert trader.list("orders", "status") == ["waiting"]
    assert trader.standing["feeds"][0]["next_open"] == "2026-03-09T13:30:00+00:00"
    assert at_mondays_open(trader) == ("cleared", [(110, "2026-03-09T13:30:00+00:00")])


def test_a_waiting_order_is_gated_again_at_the_opening_price(owner, yahoo, clock):
    terms = {"sizing": "signal", "limits": {"max_position_size": 1_050}}
    trader = friday_signal(owner, yahoo, clock, {"action": "buy", "quantity": 10}, **terms)
    assert trader.list("decisions", "verdict") == ["cleared"]
    assert at_mondays_open(trader) == ("refused", [])


@pytest.mark.parametrize("verb", ["kill", "stop"])
def test_a_waiting_entry_does_not_outlive_its_run(owner, yahoo, clock, verb):
    trader = friday_signal(owner, yahoo, clock)
    trader.do(verb)
    assert at_mondays_open(trader) == ("voided", [])


def test_a_waiting_entry_is_dropped_if_the_open_is_missed(owner, yahoo, clock):
    assert at_mondays_open(friday_signal(owner, yahoo, clock), "15:00:02") == ("expired", [])


def test_an_approval_asked_at_the_close_lasts_until_after_the_open(owner, yahoo, clock):
    trader = friday_signal(owner, yahoo, clock, autonomy="approval").at("2026-03-09T12:00:00Z")
    assert trader.do("decisions/1/approve")["executed"] is False
    assert at_mondays_open(trader) == ("cleared", [(110, "2026-03-09T13:30:00+00:00")])


def test_a_ruined_short_is_liquidated_by_the_monitor(owner, exchange, clock):
    exchange.minutes["BTC"] = scripted(100, 100, 250)
    trader = FeedTrader(owner, clock, "short").start(3)
    trader.monitor()
    assert (trader.list("trades", "exit_reason"), trader.status) == (["liquidated"], "stopped")


def test_a_position_that_differs_at_the_broker_trips_the_breaker(owner, exchange, clock):
    trader = FeedTrader(owner, clock, "buy").start(2)
    trader.monitor()
    assert trader.standing["breaker"] == ""
    with owner.scope():
        PaperPosition.objects.update(quantity=90)
    trader.monitor()
    assert "reconciliation: the books hold 95" in trader.standing["breaker"]


def test_a_symbol_that_the_exchange_lacks_fails_the_run_by_name(owner, exchange, clock):
    trader = FeedTrader(owner, clock, symbols=("NOPE/USDT",)).start()
    assert owner.get(trader.path)["error_log"] == "Binance has no spot market NOPE/USDT."


def test_what_keeps_an_agent_off_a_feed_is_named(owner, clock):
    for fields, cause in [
        ({"symbols": ()}, "such as BTC/USDT"),
        ({"symbols": ("BTC/EUR",)}, "not a pair in USDT"),
        ({"feed": "yahoo", "symbols": ("VOD.L",)}, "not a US ticker"),
        (STOCK | {"interval": "4h"}, "Yahoo has no 4h bars"),
        ({"warmup_bars": 5_001}, "at most 5,000"),
    ]:
        response = owner.post(f"{FeedTrader(owner, clock, **fields).path}/start")
        assert (response.status_code, cause in response.json()["detail"]) == (409, True)
    for body, field in [({}, "feed"), ({"feed": "yahoo", "currency": "EUR"}, "currency")]:
        refusal = owner.post("/api/broker-accounts", {"broker": "paper", "name": "P", **body})
        assert list(refusal.json()) == [field]


def test_an_exit_withdraws_an_entry_that_a_slow_dispatcher_has_not_sent(owner, exchange, clock):
    trader = FeedTrader(owner, clock, "buy", "sell").start()
    for _ in range(2):
        clock.shift(60)
        trader.poll()
        trader.tick()
    assert trader.play(2).list("orders", "status") == ["voided"]


def test_a_stop_that_a_person_moves_is_not_hit_by_the_minutes_earlier_prices(
    owner, exchange, clock
):
    exchange.minutes["BTC"] = scripted(100, 100, (100, 110, 100, 110), (110, 110, 104, 104))
    trader = FeedTrader(owner, clock, {"action": "buy", "stop_loss": 50}).start(2)
    clock.shift(55)
    for level in (104.5, 105):
        owner.post(f"/api/positions/{trader.list('positions', 'id')[0]}/stop", {"stop_loss": level})
    assert trader.at("2026-03-04T12:03:02Z").list("trades") == []
    assert trader.play().list("trades", "exit_price") == [105]


def test_a_market_entry_that_no_bar_follows_does_not_fill_much_later(owner, exchange, clock):
    exchange.minutes["BTC"] = scripted(100, *[None] * 9, 300)
    trader = FeedTrader(owner, clock, "buy").start().at("2026-03-04T12:01:31Z")
    assert trader.list("orders", "status") == ["working"]
    assert trader.at("2026-03-04T12:12:02Z").list("orders", "status") == ["cancelled"]


def test_a_resting_order_does_not_make_a_long_catch_up_query_for_each_bar(owner, exchange, clock):
    trader = FeedTrader(owner, clock, "sell").start(1)
    order = {"symbol": "BTC/USDT", "action": "buy", "quantity": 1, "kind": "limit", "price": 9}
    owner.create(f"{trader.account_path}/entries", {"agent": str(trader.id), **order})
    clock.shift(timedelta(hours=8))
    trader.poll()
    with CaptureQueriesContext(connection) as queries:
        trader.monitor()
    assert len(queries) < 60


def test_a_symbol_that_was_unknown_is_asked_for_again(owner, exchange, clock):
    trader = FeedTrader(owner, clock, symbols=("NEW/USDT",)).start()
    trader.do("start")
    trader.tick()
    assert trader.status == "running"


def test_a_source_that_gives_no_history_fails_the_run_in_the_end(owner, yahoo, clock):
    yahoo.error = OSError()
    trader = FeedTrader(owner, clock, **STOCK).start(1)
    assert trader.status == "running"
    assert "Yahoo gave no prices" in owner.get(trader.play(2).path)["error_log"]
