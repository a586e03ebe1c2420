import random

import pytest

from accounts.tenancy import run_in_workspace
from agents import tasks
from agents.models import Run
from agents.runtime import tick as ticking
from agents.runtime import warm
from agents.runtime.lease import Lease
from agents.runtime.overview import equity_history
from agents.starters import STARTERS
from market.samples import SAMPLES
from tests.crashes import killed_after
from tests.prices import bars, random_signal, random_walk
from tests.trading import WIDE, Trader, open_account

COSTS = {"fee": 0.001, "slippage_bps": 5}
COUNTER = """class Agent:
    seen = 0
    def on_bar(self, bar):
        self.seen += 1
        return {"action": "buy" if self.seen % 2 else "sell", "reason": str(self.seen)}
"""


def paper_and_backtest(owner, trader, **settings):
    paper = trader.start().play_to_the_end().list("trades")
    backtest = owner.backtest(trader.agent, {"id": trader.account["replay"]["dataset"]}, **settings)
    trades = owner.tested_trades(backtest)
    trader.verify()
    return (
        [{name: value for name, value in trade.items() if name != "account"} for trade in paper],
        [trade for trade in trades if trade["exit_reason"] != "end_of_data"],
        backtest,
    )


@pytest.mark.parametrize("key", [key for key in STARTERS if key != "blank"])
def test_each_template_makes_exactly_the_trades_of_its_backtest(owner, key):
    account = open_account(owner, SAMPLES["ibm"].load()[:700], **COSTS)
    paper, tested, _ = paper_and_backtest(
        owner, Trader(owner, account=account, code=STARTERS[key].code)
    )
    assert paper
    assert paper == tested


@pytest.mark.parametrize(
    ("seed", "terms", "limits"),
    [
        (1, {}, {}),
        (2, {"fill": "close", "quantity_step": 1}, {}),
        (3, {"sizing": "signal", "capital": 4_000}, {"max_position_size": 3_000}),
        (6, {}, {"max_consecutive_losses": 3}),
        (5, {"fill": "close"}, {"max_daily_loss_pct": 4}),
    ],
)
def test_random_signals_trade_as_in_a_backtest_under_the_same_envelope(owner, seed, terms, limits):
    series, chance = random_walk(seed, 120), random.Random(seed)
    signals = [random_signal(chance, close) for close in series.close]
    trader = Trader(owner, *signals, series=series, limits=limits, **COSTS, **terms)
    paper, tested, backtest = paper_and_backtest(owner, trader, envelope=WIDE | limits)
    assert paper
    assert paper == tested
    assert [name for name in limits if name not in str(backtest["warnings"])] == []


def test_a_ruined_short_is_liquidated_as_in_a_backtest(owner):
    trader = Trader(owner, "short", series=bars(100, 100, 250, 50, 50), **COSTS)
    paper, tested, _ = paper_and_backtest(owner, trader)
    assert [trade["exit_reason"] for trade in paper] == ["liquidated"]
    assert paper == tested


@pytest.mark.parametrize(
    "step",
    [
        "agents.runtime.replay_tick.play_next_bar",
        "risk.replay.reconcile",
        "agents.runtime.warm.WarmAgent.feed",
        "agents.runtime.recording.propose",
        "risk.dispatch.claim",
        "brokers.paper.PaperBroker.submit",
        "risk.dispatch.take_report",
        "agents.runtime.lease.Lease.release",
    ],
)
def test_a_kill_just_after_any_step_repeats_no_order_and_loses_no_state(owner, step):
    trader = Trader(owner, series=bars(*range(100, 107)), code=COUNTER).start(2)
    killed_after(step, trader.play)
    trader.play_to_the_end()
    assert trader.list("decisions", "reasoning") == list("1234567")
    assert trader.list("fills", "price") == [101, 102, 103, 104, 105, 106]
    trader.verify()


def test_a_stop_set_while_the_agent_reads_ahead_still_fills_on_its_bar(owner, monkeypatch):
    trader = Trader(owner, "buy", series=bars(*[100] * 20, 90, *[100] * 20)).start(2)
    position, feed = f"/api/positions/{trader.list('positions', 'id')[0]}", warm.WarmAgent.feed
    interruptions = [{"stop_loss": 95}]

    def interrupted(self, bar, callbacks):
        if self.calls == 10 and interruptions:
            assert owner.get(trader.account_path)["replay"]["bars_played"] < 10
            owner.post(f"{position}/stop", interruptions.pop())
        return feed(self, bar, callbacks)

    monkeypatch.setattr(warm.WarmAgent, "feed", interrupted)
    trades = trader.play_to_the_end().list("trades", "exit_time", "exit_price")
    assert trades == [("2024-01-21T00:00:00+00:00", 90)]


def test_a_dip_among_quiet_bars_is_marked_and_trips_the_breaker(owner):
    series = bars(*[100] * 20, 90, *[100] * 20)
    trader = Trader(owner, "buy", series=series, limits={"max_daily_loss_pct": 5})
    assert "9.50%" in trader.start().play_to_the_end().standing["breaker"]
    days = owner.web.get(f"/books/{trader.book.id}/equity").json()["days"]
    assert [equity for _, equity, _ in days] == [10_000] * 20 + [9_050] + [10_000] * 20


def test_the_equity_chart_has_each_day_once_though_the_clock_moves_while_it_is_read(owner):
    trader = Trader(owner, None, None, "buy").start(2)
    book = trader.book
    with owner.scope():
        assert book.guard.watch
    trader.play(3)
    with owner.scope():
        history = equity_history(book)
    assert ([day.day for day, _, _ in history["days"]], history["markers"]) == ([1, 2], [])


def test_an_agent_that_cannot_be_rebuilt_is_paused(owner):
    code = COUNTER.replace('"reason": str(self.seen)', '"quantity": __import__("random").random()')
    trader = Trader(owner, code=code).start(2)
    for run_id in list(warm._idle):
        warm.discard(run_id)
    agent = owner.get(trader.play().path)
    assert (agent["status"], "non-deterministic" in agent["error_log"]) == ("error", True)
    assert len(trader.list("decisions")) == 2


def test_a_worker_that_lost_its_lease_records_nothing(owner, monkeypatch):
    trader, feed = Trader(owner, "buy").start(), warm.WarmAgent.feed

    def overtaken(self, *arguments):
        with owner.scope():
            run = Run.objects.get()
        twice = [Lease.taking(run.id, run.epoch)] * 2
        assert list(map(len, run_in_workspace(owner.workspace_id, *twice))) == [1, 0]
        return feed(self, *arguments)

    with monkeypatch.context() as patch:
        patch.setattr(warm.WarmAgent, "feed", overtaken)
        trader.play()
    assert trader.list("decisions") == []
    trader.tick()
    assert trader.list("decisions", "action") == ["buy"]


def test_a_shared_clock_waits_for_its_slowest_agent_but_not_for_a_failed_one(owner):
    account = open_account(owner)
    quick = Trader(owner, account=account, capital=1_000).start()
    broken = Trader(owner, account=account, code=COUNTER.replace("+= 1", "/= 0")).start()
    assert owner.get(quick.play(5).account_path)["replay"]["bars_played"] == 1

    broken.tick()
    assert "ZeroDivisionError" in owner.get(broken.path)["error_log"]
    assert owner.get(quick.play(2).account_path)["replay"]["bars_played"] == 3


def test_capital_comes_out_of_the_accounts_unallocated_cash(owner):
    account = open_account(owner)
    first, greedy, rest, late = (
        Trader(owner, account=account, capital=capital) for capital in (4_000, 6_001, None, None)
    )
    first.start()
    assert owner.post(f"{greedy.path}/start").status_code == 409
    assert rest.start().standing["capital"] == 6_000
    assert owner.post(f"{late.path}/start").status_code == 409

    assert owner.api.delete(first.path).status_code == 409
    first.do("stop")
    assert owner.api.delete(first.path).status_code == 204
    assert late.start().standing["capital"] == 4_000


def test_a_restart_keeps_the_position_warms_up_and_tells_the_agent(owner):
    code = """class Agent:
    def on_fill(self, fill): print("holds", fill["position"])
    def on_bar(self, bar):
        print(bar["close"])
        return {"action": "buy"}
"""
    trader = Trader(owner, series=bars(99, 100, 101, 102, 103), code=code, warmup_bars=2).start(3)
    trader.do("stop")
    assert owner.api.delete(trader.path).status_code == 409
    trader.start(1)
    with owner.scope():
        assert Run.objects.latest("created_at").output == "100.0\n101.0\nholds 95.0\n102.0\n"
    assert trader.list("decisions", "verdict") == ["cleared", "held", "held", "held"]


def test_an_agent_runs_on_each_of_its_accounts_and_keeps_its_version(owner):
    trader, other = Trader(owner, "buy"), open_account(owner, cash=500)
    owner.patch(trader.path, {"accounts": [trader.account["id"], other["id"]]})
    trader.start()
    assert owner.patch(trader.path, {"code": "raise SystemExit"}).json()["status"] == "running"
    with owner.scope():
        runs = list(Run.objects.all())
    for run in runs:
        ticking.tick(owner.workspace_id, run.id, run.epoch)
    assert sorted(trader.list("decisions", "quantity")) == [4.75, 95]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"accounts": []}, "no account"),
        ({"symbols": ["Y"]}, "only 1d bars of X"),
        ({"code": "("}, "parse"),
    ],
)
def test_what_keeps_an_agent_from_starting_is_named(owner, change, cause):
    trader = Trader(owner)
    owner.patch(trader.path, change)
    response = owner.post(f"{trader.path}/start")
    assert (response.status_code, cause in response.json()["detail"]) == (409, True)


def test_nothing_ticks_while_the_runtime_is_off(owner, settings):
    trader = Trader(owner, "buy").start()
    settings.RUNTIME_ENABLED = False
    tasks.sweep()
    assert trader.play().list("decisions") == []
