"""Standing, the steps before real money, and drift."""

import pytest

from backtests.deployment import ranges
from risk.linked.actions import allow_real_money
from risk.second_person import require_second_person
from tests.brokers.desks import desk_at
from tests.evolving import RIDER, SOUND, Scholar, evolve, optimise, waves
from tests.feeds import FeedTrader, scripted
from tests.linked import link
from tests.personas import PersonaTrader
from tests.prices import FREE, bars
from tests.trading import Trader, as_csv, open_account

RISING = bars(*range(100, 200, 10))
TEN = {"action": "buy", "quantity": 10}


def drift(trader):
    """Of its first run."""
    run = trader.person.get(f"{trader.path}/runs")["results"][-1]
    assert trader.person.web.get(f"/runs/{run['id']}/drift").status_code == 200
    found = trader.person.get(f"/api/runs/{run['id']}/drift")
    assert sum(found["causes"].values()) == pytest.approx(found["difference"], abs=0.01)
    return found


def test_real_money_waits_for_each_required_step(
    owner, clock, exchange, monkeypatch, settings, database
):
    settings.LIVE_TRADING = True
    body = {"code": RIDER, "params": {"follow": True}, "capital": 1_000, "sizing": "percent"}
    trader = FeedTrader(owner, clock, **body)
    rules = {"backtested": True, "validated": True, "on_paper": True, "paper_days": 2}
    assert owner.patch("/api/requirements", rules).json() == rules

    def steps():
        return owner.get(f"{trader.path}/readiness")["steps"]

    synthetic = next(each for each in owner.get("/api/datasets")["results"] if each["synthetic"])
    owner.backtest(trader.agent, synthetic, end="2023-01-05")
    assert steps() == []
    dataset = owner.upload(as_csv(waves(200))).json()
    owner.backtest(trader.agent, dataset)
    assert steps() == ["backtested"]
    optimise(owner, trader.agent, dataset, folds=1)
    trader.start().do("stop")
    database.execute("UPDATE agents_run SET ended_at = created_at + interval '47 hours'")
    assert steps() == ["backtested", "validated", "on_paper"]

    with desk_at("alpaca", owner, clock, monkeypatch) as desk:
        live = link(owner, desk.stand_in, live=True)["id"]
        owner.do(allow_real_money, live, "trade real money")
        owner.patch(trader.path, {"accounts": [live], "symbols": ["AAPL"]})

        def start():
            return owner.post(f"{trader.path}/start", {"confirmation": "trade real money"})

        assert "this version: 2 days on paper (it has 1)." in start().text
        form = f"/agent-studio/{trader.id}/start-live"
        assert "requires 2 days on paper (it has 1)." in owner.web.get(form).text
        owner.patch("/api/requirements", {"paper_days": 1})
        assert "It cannot start yet" not in owner.web.get(form).text
        owner.patch(trader.path, {"params": {"follow": False}})
        assert "a backtest on real prices; a robust verdict" in start().text
        owner.patch(trader.path, {"params": {"follow": True}})
        assert (start().status_code, steps()[-1]) == (200, "live")
    owner.invite("second@example.com", "risk_officer")
    owner.do(require_second_person, True)
    assert owner.patch("/api/requirements", {"validated": False}).status_code == 409
    trader = owner.invite("trader@example.com", "trader")
    assert trader.patch("/api/requirements", {"paper_days": 9}).status_code == 403


@pytest.mark.parametrize(("follow", "steps"), [(True, 2), (False, 1)])
def test_lowered_gates_validate_nothing(owner, follow, steps):
    trader = Trader(owner, series=waves(200), code=RIDER, params={"follow": follow})
    owner.backtest(trader.agent, {"id": trader.account["replay"]["dataset"]})
    lowest = {"min_sharpe": -100, "max_drawdown": 1, "min_trades": 1, "min_deflated_sharpe": 0}
    owner.patch(f"{trader.path}/evolution", lowest | {"hypotheses": 1, "folds": 1})
    assert evolve(owner, trader.path)["candidates"][0]["passed"]
    assert owner.get(f"{trader.path}/readiness")["steps"] == ["backtested", "validated"][:steps]


def test_a_later_runs_settings_do_not_change_an_earlier_ones_drift(owner):
    trader = Trader(owner, series=waves(60), code=RIDER, params={}, size=0.2).start(17)
    trader.do("stop")
    before = drift(trader)
    owner.patch(trader.path, {"size": 0.9, "fee": 0.01})
    assert drift(trader.start()) == before


@pytest.mark.parametrize(
    ("sizing", "unlike"), [("percent", {"size": 0.05}), ("signal", {"capital": 99_000})]
)
def test_a_range_comes_only_from_a_backtest_that_is_like_the_run(owner, sizing, unlike):
    trader = Trader(owner, TEN, series=waves(100), sizing=sizing, capital=2_000).start()
    dataset = {"id": trader.account["replay"]["dataset"]}
    owner.backtest(trader.agent, dataset, **unlike)
    owner.backtest(trader.agent, owner.upload(as_csv(waves(90)), symbol="BOND").json())
    assert "no finished backtest" in drift(trader)["range"]["why_not"]
    owner.backtest(trader.agent, dataset)
    assert drift(trader)["range"]["why_not"] == "It takes 5 trading days to tell."


def test_an_entry_approved_after_the_backtests_exit_is_a_delay(owner):
    series = bars(100, 100, 110, (110, 130, 110, 112), 112, 112, 112, 115, 115)
    entry = TEN | {"take_profit": 125}
    trader = Trader(owner, entry, series=series, autonomy="approval", sizing="signal").start(5)
    trader.do("decisions/1/approve")
    [trade] = drift(trader.play(3))["trades"]
    assert trade["causes"]["delay"] == 10 * (100 - 112)


def test_a_persona_that_asks_again_for_its_entry_is_replayed_once(owner, model):
    model.script = Scholar()
    sage = PersonaTrader(owner, series=waves(40), policy=SOUND, decide_every=1, autonomy="approval")
    assert sage.start(4).list("decisions", "action") == ["buy"] * 4
    [trade] = drift(sage)["trades"]
    spent = trade["backtest"]["quantity"] * trade["backtest"]["entry_price"]
    assert spent == pytest.approx(0.9 * float(sage.book.capital), rel=0.01)


def test_trades_older_than_the_kept_bars_are_left_out(owner, clock, exchange, database):
    exchange.minutes["BTC"] = scripted(100, 100, 100, 110, 110, 110, 110)
    trader = FeedTrader(owner, clock, TEN, None, None, "sell", sizing="signal").start(6)
    assert drift(trader)["run_pnl"] == 100
    database.execute(
        "DELETE FROM market_streambar WHERE start < (SELECT max(start) FROM market_streambar)"
    )
    assert (drift(trader)["bars"], drift(trader)["trades"]) == (1, [])


def test_a_replay_has_no_drift(owner, model):
    account = open_account(owner, waves(40), fee=0.001, slippage_bps=5, cash=20_000)
    model.script, shared = Scholar(), {"account": account, "capital": 5_000}
    code = Trader(owner, code=RIDER, params={}, **shared).start(30)
    code.do("stop")
    sage = PersonaTrader(owner, policy=SOUND, decide_every=1, **shared).start(9)
    for trader, count in ((code, 4), (sage, 1)):
        found = drift(trader)
        assert [each["causes"] for each in found["trades"]] == [{}] * count
        assert found["run_pnl"] == pytest.approx(found["backtest_pnl"]) != 0


def test_a_late_approval_a_refusal_and_a_persons_exit(owner):
    """As a backtest: in at 110 and out at 150, then in at 160 and marked at 170."""
    signals = (TEN, None, None, None, "sell", TEN)
    trader = Trader(owner, *signals, series=RISING, autonomy="approval", sizing="signal").start(3)
    trader.do("decisions/1/approve")
    trader.play(1)
    owner.post(f"/api/positions/{trader.list('positions', 'id')[0]}/close")
    trader.play(2).do(f"decisions/{trader.list('decisions', 'seq')[-1]}/reject")
    first, second = drift(trader.play(2))["trades"]
    assert (first["run"]["entry_price"], first["run"]["exit_price"]) == (120, 130)
    assert first["causes"] == {"delay": -100, "intervention": -200}
    assert (second["run"], second["causes"]) == (None, {"refusal": -100})
    assert "rejected" in second["notes"][0]


def test_slippage_fees_and_a_missed_bar_on_current_prices(owner, clock, exchange, database):
    exchange.minutes["BTC"] = scripted(100, 100, 100, 110, 110, 110, 110, 120, 120)
    signals = (TEN, None, None, "sell", TEN)
    trader = FeedTrader(owner, clock, *signals, sizing="signal", fee=0.001, slippage_bps=10).start(
        4
    )
    clock.shift(180)
    trader.play(1)
    free = '{"fee": 0, "slippage_bps": 0}'
    database.execute("UPDATE agents_run SET settings = settings || %s::jsonb", [free])
    first, second = drift(trader)["trades"]
    assert first["causes"] == pytest.approx({"slippage": -1 - 1.1, "fees": -1.001 - 1.0989})
    assert (second["run"], second["causes"]) == (None, {"missed_bar": -100})


@pytest.mark.parametrize(("drops", "autonomy"), [(False, "full_auto"), (True, "approval")])
def test_a_run_that_leaves_its_backtests_range_is_told_once(owner, drops, autonomy):
    falling = bars(*[100] * 12, *range(100, 40, -5))
    trader = Trader(owner, "buy", series=falling)
    owner.patch(f"{trader.path}/drift-rule", {"drop_to_approval": drops})
    assert "no finished backtest" in drift(trader.start(10))["range"]["why_not"]
    owner.backtest(trader.agent, owner.upload(as_csv(waves(100)), symbol="X").json(), **FREE)

    def told():
        ranges.watch()
        return [each["title"] for each in owner.get("/api/notifications?kind=drift")["results"]]

    assert (drift(trader)["range"]["side"], told()) == ("within", [])
    trader.play(11)
    assert told() == ["Buyer is doing worse than its backtest can explain"]
    assert owner.get(trader.path)["autonomy"] == autonomy
    owner.patch(trader.path, {"autonomy": "full_auto"})
    assert (len(told()), owner.get(trader.path)["autonomy"]) == (1, "full_auto")
