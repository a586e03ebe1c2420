"""One agent over several symbols: on a replay, on a feed and at a broker, against its backtest."""

import random
from dataclasses import replace

import numpy as np
import pytest

from agents.models import Call
from backtests.models import Backtest
from market.core.series import Series
from market.core.times import from_datetime
from market.feeds.streams import poll
from market.models import Stream
from risk import tasks
from tests.brokers.standins.alpaca import AlpacaStandIn
from tests.feeds import NOON, FeedTrader, scripted
from tests.linked import LinkedTrader, standing_in
from tests.personas import PersonaTrader
from tests.prices import EVERY_COST, FREE, bars, random_signal, random_walk
from tests.trading import WIDE, Trader, as_csv

BUY, SELL = {"action": "buy"}, {"action": "sell"}
PAIRS = ("ETH/USDT", "BTC/USDT")


def upload(owner, all_series):
    return [owner.upload(as_csv(each), symbol=each.symbol).json()["id"] for each in all_series]


def replaying(owner, all_series, scripts, costs=FREE, **fields):
    replay = {"datasets": upload(owner, all_series), "bars_per_second": 0.001}
    body = {"broker": "paper", "name": "Paper", "replay": replay, **costs}
    return Trader(
        owner, account=owner.create("/api/broker-accounts", body), params=scripts, **fields
    )


def backtest_of(trader, datasets, **settings):
    owner, body = trader.person, {"agent": trader.agent["id"], "datasets": datasets, **settings}
    backtest = owner.work_on(owner.create("/api/backtests", body))
    trades = owner.tested_trades(backtest)
    return backtest, [each | {"account": trader.account["id"]} for each in trades]


def heard_by(trader):
    with trader.person.scope():
        return [news for call in Call.objects.order_by("number") for _, news in call.callbacks]


def busy_scripts(all_series, chance):
    """Entries and exits are frequent enough to compete for the room."""
    return {
        series.symbol: [
            random_signal(chance, close) or chance.choice([BUY, SELL, None])
            for close in series.close
        ]
        for series in all_series
    }


def test_a_rotation_buys_with_what_the_sale_brought_and_each_symbol_has_its_result(owner):
    all_series = [bars(50, 50, 40, 44, symbol="B"), bars(100, 100, 120, 120, symbol="A")]
    trader = replaying(owner, all_series, {"A": [BUY, SELL], "B": [None, BUY]}, max_positions=1)
    trader.start().play_to_the_end().verify()
    # 95 of A gain 1,900. Then 95% of 11,900 buys B at 40, which rises by 4.
    assert trader.list("positions", "symbol", "quantity") == [("B", 282.625)]
    rows = [
        (each["symbol"], each["pnl"], each["open_pnl"]) for each in trader.standing["by_symbol"]
    ]
    assert rows == [("B", 0, 1_130.5), ("A", 1_900, 0)]
    assert "1,130.50" in owner.web.get(f"/agent-studio/{trader.id}/trading").text

    backtest, _ = backtest_of(trader, trader.account["replay"]["datasets"], **FREE)
    rows = [(each["symbol"], each["pnl"], each["win_rate"]) for each in backtest["by_symbol"]]
    assert rows == [("B", 1_130.5, 1), ("A", 1_900, 1)]
    assert "By symbol" in owner.web.get(f"/backtests/{backtest['id']}").text


def test_the_gate_judges_an_entry_at_the_size_that_it_comes_to(owner):
    all_series = [bars(100, 100, 120, 120, symbol="A"), bars(50, 50, 40, 44, symbol="B")]
    scripts, limits = {"A": [BUY, SELL], "B": [None, BUY]}, {"max_position_size": 10_000}
    trader = replaying(owner, all_series, scripts, max_positions=1, limits=limits)
    verdict, reason = trader.start().play_to_the_end().list("decisions", "verdict", "reason")[-1]
    assert (verdict, trader.list("positions")) == ("refused", [])
    assert reason.startswith("max_position_size (agent): this order would make it 11,305.00")
    assert heard_by(trader)[-1]["message"] == reason


@pytest.mark.parametrize(
    ("seed", "terms", "limits"),
    [
        (1, {}, {}),
        (2, {"fill": "close", **EVERY_COST}, {}),
        (3, EVERY_COST, {"max_consecutive_losses": 4}),
        (4, {"sizing": "signal", "quantity_step": 1}, {"max_open_exposure": 6_000}),
        (5, {"fill": "close"}, {"max_orders_per_hour": 1}),
    ],
)
def test_symbols_with_their_own_calendars_trade_as_in_a_backtest(owner, seed, terms, limits):
    chance = random.Random(seed)
    all_series = [
        random_walk(seed * 10 + n, days, symbol, keep=keep)[n:]
        for n, (symbol, days, keep) in enumerate([("C", 30, 1), ("A", 30, 0.7), ("B", 20, 0.8)])
    ]
    all_series = [
        replace(each, volume=np.array([chance.choice([0, 90, 333, 900]) for _ in each.time], float))
        for each in all_series
    ]
    scripts = busy_scripts(all_series, chance)
    trader = replaying(owner, all_series, scripts, {}, max_positions=2, limits=limits, **terms)
    paper = trader.start().play_to_the_end().list("trades")
    trader.verify()
    under = {"envelope": WIDE | limits} if limits else {}
    backtest, tested = backtest_of(trader, trader.account["replay"]["datasets"], **under)

    end = owner.get(trader.account_path)["clock"]
    assert len({trade["symbol"] for trade in paper}) > 1
    assert paper == [
        t for t in tested if (t["exit_reason"], t["exit_time"]) != ("end_of_data", end)
    ]
    assert [name for name in limits if name not in str(backtest["warnings"])] == []
    told, expected = heard_by(trader)[-40:], backtest["final_state"]["heard"]
    for name in ("timestamp", "symbol", "action", "reason", "position", "cash"):
        assert [each.get(name) for each in told] == [each.get(name) for each in expected]


def test_quiet_bars_skip_no_charge_and_a_symbol_that_ends_is_closed(owner):
    all_series = [bars(*[100] * 9, symbol="A"), bars(*[10] * 4, symbol="B", days=[0, 1, 2, 5])]
    costs = FREE | {"funding_rate": 0.36525}
    trader = replaying(owner, all_series, {"A": [BUY], "B": [BUY]}, costs, size=1)
    trader.start().play_to_the_end().verify()
    # Each is worth 5,000, and pays 5 a day from the second day.
    assert trader.list("trades", "symbol", "pnl", "exit_reason") == [("B", -20, "end_of_data")]
    assert trader.standing["equity"] == 10_000 - 20 - 35


def test_flattening_does_not_wait_for_volume(owner):
    series = replace(bars(*[100] * 5), volume=np.array([0, 500, 10, 10, 10.0]))
    trader = replaying(owner, [series], {"X": [BUY, SELL]}, FREE | {"max_volume_share": 0.1})
    trader.start(3).do("kill", {"flatten": True})
    assert (trader.list("trades", "quantity"), trader.list("positions")) == ([1, 49], [])


def test_a_feed_trades_several_symbols_with_costs_as_a_backtest_does(owner, exchange, clock):
    all_series = []
    for seed, symbol in enumerate(PAIRS):
        walk = random_walk(seed, 16)
        minutes = from_datetime(NOON) + (walk.time - walk.time[0]) // 1_440
        all_series.append(Series(symbol, minutes, *walk.columns[1:]))
        rows = zip(*(column.tolist() for column in walk.columns[1:5]), strict=True)
        exchange.minutes[symbol[:3]] = scripted(*rows)
    terms = EVERY_COST | {"max_volume_share": 0.6, "capital": 100, "min_commission": 0.01}
    terms |= {"max_positions": 1, **FREE}
    scripts = busy_scripts(all_series, random.Random(3))
    trader = FeedTrader(owner, clock, symbols=PAIRS, params=scripts, **terms).start(16)
    trader.monitor()
    trader.verify()
    _, tested = backtest_of(trader, upload(owner, all_series))
    assert {trade["symbol"] for trade in tested} == set(PAIRS)
    assert trader.list("trades") == [t for t in tested if t["exit_reason"] != "end_of_data"]


def test_an_entry_waits_for_the_bar_of_the_symbol_that_is_being_sold(owner, exchange, clock):
    exchange.minutes["BTC"] = scripted(100, 100, 120)
    scripts = {"BTC/USDT": [BUY, SELL], "ETH/USDT": [None, BUY]}
    trader = FeedTrader(owner, clock, symbols=PAIRS, params=scripts, max_positions=1).start(2)
    clock.shift(60)
    for symbol, held in zip(PAIRS, [("BTC/USDT", 95), ("ETH/USDT", 1_130.5)], strict=True):
        poll(Stream.objects.get(symbol=symbol).pk)
        tasks.catch_up(str(owner.workspace_id), trader.account["id"])
        assert trader.list("positions", "symbol", "quantity") == [held]


@pytest.mark.parametrize(
    ("fault", "seconds", "held", "refusal"),
    [
        ("partial", 30, {"AAPL"}, None),
        ("partial", 200, set(), "expired"),
        ("reject_later", 30, {"IBM"}, "max_positions"),
    ],
)
def test_at_a_broker_an_entry_follows_its_exit_or_the_agent_hears_why_not(
    owner, clock, fault, seconds, held, refusal
):
    fields = {"symbols": ["AAPL", "IBM"], "params": {"IBM": [BUY, SELL], "AAPL": [None, BUY]}}
    with standing_in(AlpacaStandIn(), clock) as broker:
        trader = LinkedTrader(owner, clock, broker, sizing="percent", max_positions=1, **fields)
        trader.start().work().play()
        broker.floor.faults.append(fault)
        trader.play().wait(seconds)
        assert [order.symbol for order in broker.floor.orders] == ["IBM", "IBM"]
        broker.floor.settle()
        trader.wait().play()
        assert {symbol for symbol, quantity in broker.floor.held.items() if quantity} == held
    told = [news.get("reason") for news in heard_by(trader) if news["symbol"] == "AAPL"]
    assert told == [refusal]
    trader.verify()


def test_a_persona_on_a_replay_sees_a_symbol_from_its_first_bar(owner, model):
    all_series = [bars(7, 7, 7, symbol="A"), bars(9, 9, symbol="B", days=[1, 2])]
    body = {"broker": "paper", "name": "P", "replay": {"datasets": upload(owner, all_series)}}
    trader = PersonaTrader(
        owner, account=owner.create("/api/broker-accounts", body), decide_every=1
    )
    assert trader.start().play_to_the_end().list("decisions", "symbol") == ["A", "A", "B"]


def test_under_approval_a_rotations_entry_is_offered_and_sized_once_approved(owner):
    all_series = [bars(100, 120, 120, symbol="A"), bars(50, 40, 40, symbol="B")]
    scripts = {"A": [BUY, SELL], "B": [None, BUY]}
    trader = replaying(owner, all_series, scripts, max_positions=1, autonomy="approval").start(1)
    trader.do("decisions/1/approve")
    assert trader.play().list("decisions", "verdict") == ["cleared", "pending", "pending"]
    trader.do("decisions/2/approve")
    trader.do("decisions/3/approve")
    assert trader.list("positions", "symbol", "quantity") == [("B", 282.625)]


def test_datasets_that_cannot_be_played_together_are_refused(owner):
    a, b = bars(1, 1, 1, symbol="A"), bars(1, 1, 1, symbol="B")
    for other, cause in (
        (a, "2 of these hold A"),
        (bars(1, 1, 1, symbol="B", days=[0, 7, 14]), "1d and 1w"),
        (replace(b, time=b.time + 3_600_000_000), "same time zone"),
    ):
        body = {"broker": "paper", "name": "P", "replay": {"datasets": upload(owner, [a, other])}}
        response = owner.post("/api/broker-accounts", body)
        assert (response.status_code, cause in response.text) == (400, True)


def test_the_forms_take_several_datasets_and_the_costs(owner):
    first, second = upload(owner, [bars(1, 1, 1, symbol="A"), bars(1, 1, 1, symbol="B")])
    shared = {"datasets": [second], "fee": 0, "slippage_bps": 0, "borrow_rate": 3, "spread_bps": 2}
    account = {"name": "P", "prices": first, "bars_per_second": 1, "cash": 100}
    assert owner.web.post("/broker-accounts/new", shared | account).status_code == 302
    [shown] = owner.get("/api/broker-accounts")["results"]
    assert shown["replay"]["datasets"] == [first, second]
    assert (shown["borrow_rate"], shown["spread_bps"], shown["min_commission"]) == (0.03, 2, None)

    agent = owner.agent()
    run = {"code": agent["code"], "base_version": 1, "run": "", "dataset": first, "capital": 100}
    run |= {"size": 95, "sizing": "percent", "fill": "close", "risk_free": 0, "max_positions": 1}
    assert owner.web.post(f"/agent-studio/{agent['id']}", shared | run).status_code == 302
    with owner.scope():
        backtest = Backtest.objects.get()
        assert [each.symbol for each in backtest.datasets] == ["A", "B"]
    assert (backtest.settings["borrow_rate"], backtest.settings["max_positions"]) == (0.03, 1)
