from dataclasses import replace

import pytest

from tests.executors import GRID, Working
from tests.prices import EVERY_COST, FREE, bars, random_walk
from tests.trading import Trader, as_csv, open_account

STOP = {"total_amount_quote": 3_000, "stop_loss_pct": 6}
RANGE = {"start_price": 88, "end_price": 112, "levels": 6, "max_open_orders": 2, **STOP}
LADDER = {"levels": 4, "step_pct": 1.5, "take_profit_pct": 4, **STOP}
PLANS = [
    ("position", {"trailing_stop_pct": 5, "take_profit_pct": 30, **STOP}),
    ("dca", LADDER | {"side": "short"}),
    ("dca", LADDER | {"trailing_stop_pct": 7}),
    ("twap", {"action": "buy", "slices": 3, "interval_sec": 100_000, **STOP, "stop_loss_pct": 3}),
    ("grid", RANGE | {"time_limit_sec": 20 * 86_400}),
    ("grid_strike", RANGE | {"side": "short", "stop_loss_pct": 1}),
]


def backtest(owner, dataset, kind, config, **settings):
    body = {"dataset": dataset, "kind": kind, "config": config, **settings}
    return owner.post("/api/executors/backtest", body)


@pytest.mark.parametrize("costs", [{}, EVERY_COST], ids=["plain", "costly"])
@pytest.mark.parametrize(("kind", "config"), PLANS)
def test_a_backtest_makes_the_trades_of_a_paper_account(owner, kind, config, costs):
    walk = random_walk(3, 32)
    terms = {"fee": 0.001, "slippage_bps": 5, **costs}
    account = open_account(owner, replace(walk, volume=walk.volume * 120))
    trader = Trader(owner, account=account, **terms).start(1)
    Working(trader, kind, **config)
    paper = trader.play_to_the_end().list("trades")
    dataset = account["replay"]["dataset"]
    tested = backtest(owner, dataset, kind, config, capital=10_000, **terms).json()["trades"]

    fields = ("side", "exit_time", "exit_reason", "quantity", "entry_price", "exit_price", "pnl")
    closed = [[t[name] for name in fields] for t in tested if t["exit_reason"] != "end_of_data"]
    assert paper
    assert [pytest.approx([each[name] for name in fields]) for each in paper] == closed


def test_a_grids_figures_are_on_its_commitment(owner):
    series = bars(99, (99, 99, 89, 91), 96, 96, 100, 100, 111, 50)
    dataset = owner.upload(as_csv(series), symbol="X").json()["id"]
    result = backtest(owner, dataset, "grid", GRID, **FREE).json()
    # 9.5 bought at 90 and sold at 96, and 9 bought at 95 and sold at 100.
    assert result["metrics"]["total_return"] == pytest.approx((9.5 * 6 + 9 * 5) / 3_420)
    assert (result["ending"], result["bars"]) == ("The price left the range", 7)

    for field, kind, config, settings in [
        ("end_price", "grid", GRID | {"end_price": 95}, {}),
        ("action", "twap", {"action": "sell", "slices": 2, "interval_sec": 1}, {}),
        ("capital", "grid", GRID, {"capital": 100}),
        ("start", "grid", GRID, {"start": "2030-01-01"}),
    ]:
        refusal = backtest(owner, dataset, kind, config, **settings)
        assert (refusal.status_code, list(refusal.json())) == (400, [field])
