import csv
import io

import pytest

from backtests import charting
from backtests.models import BacktestDetail, BacktestTrade
from market import actions as market_actions
from tests.cast import RISING
from tests.prices import FREE, random_walk
from tests.trading import as_csv

EVERY_TENTH = """class Agent:
    seen = 0

    def on_bar(self, bar):
        self.seen += 1
        return {"action": {1: "buy", 6: "sell"}.get(self.seen % 10, "hold")}
"""


def table(owner, path):
    return list(csv.DictReader(io.StringIO(owner.web.get(path).text)))


def test_a_result_has_its_breakdown_everywhere_and_an_older_one_still_opens(owner):
    # Ten units are bought at 110 and closed at 145, with a low of 109 and a high of 146 between.
    backtest = owner.backtest(capital=1_100, size=1, **FREE)
    page = f"/backtests/{backtest['id']}"
    assert backtest["monthly_returns"] == [{"month": "2024-01", "return": pytest.approx(35 / 110)}]
    assert backtest["trade_distribution"] == [{"above": 0.3, "up_to": 0.32, "trades": 1}]
    for (trade,) in (
        owner.get(f"/api{page}/trades")["results"],
        table(owner, f"{page}/trades.csv"),
    ):
        assert float(trade["best_excursion"]) == pytest.approx(36 / 110)
        assert float(trade["worst_excursion"]) == pytest.approx(-1 / 110)
    assert float(table(owner, f"{page}/months.csv")[0]["return"]) == pytest.approx(35 / 110)
    assert table(owner, f"{page}/distribution.csv")[0]["trades"] == "1"
    shown, chart = owner.web.get(page).text, owner.get(f"/api{page}/chart")
    assert all(text in shown for text in ("32.73%", "-0.91%", "30% to 32%", 'gain">31.82%</td>'))

    with owner.scope():
        BacktestDetail.objects.update(outline=b"", breakdown={})
        BacktestTrade.objects.update(best_excursion=None, worst_excursion=None)
    assert owner.get(f"/api{page}") == backtest
    assert owner.web.get(f"{page}/chart").json() == chart
    assert "30% to 32%" in owner.web.get(page).text

    for query in ("first=5", "first=x", "stop=0", "symbol=NONE", "trade=2", f"trade={10**30}"):
        for response in (
            owner.api.get(f"/api{page}/chart?{query}"),
            owner.web.get(f"{page}/chart?{query}"),
        ):
            assert (response.status_code, list(response.json())) == (400, [query.split("=")[0]])


def test_every_range_of_a_long_run_agrees_with_its_bars(owner, monkeypatch):
    monkeypatch.setattr(charting, "CANDLES_IN_VIEW", 16)
    monkeypatch.setattr(market_actions, "_CHUNK_BARS", 300)
    whole = random_walk(1, 2_031)
    dataset = owner.upload(as_csv(whole)).json()
    backtest = owner.backtest(owner.agent(EVERY_TENTH), dataset, start="2024-02-01")
    series, path = whole[31:], f"/api/backtests/{backtest['id']}/chart"

    overview = owner.get(path)
    assert (overview["bars_per_candle"], overview["steps"]) == (128, 2_000)
    assert min(overview["drawdown"]) == pytest.approx(-100 * backtest["metrics"]["max_drawdown"])
    assert overview["equity"][-1] == pytest.approx(backtest["metrics"]["final_equity"])
    for first, stop, size in (
        (0, 9, 1),
        (565, 575, 1),
        (700, 800, 8),
        (1_990, 9_999, 1),
        (0, 999, 64),
    ):
        data = owner.get(f"{path}?first={first}&stop={stop}")
        assert data["bars_per_candle"] == size
        assert data["first"] <= first < min(stop, 2_000) <= data["stop"]
        parts = [series[i : i + size] for i in range(data["first"], data["stop"], size)]
        assert data["time"] == [part.time[0] / 1e6 for part in parts]
        assert data["prices"][0]["high"] == pytest.approx([part.high.max() for part in parts])
        assert data["prices"][0]["low"] == pytest.approx([part.low.min() for part in parts])
        held = [10_000 * part.close[-1] / series.close[0] for part in parts]
        assert data["buy_and_hold"] == pytest.approx(held)

    monkeypatch.undo()
    every_bar = owner.get(path)
    assert max(overview["equity_high"]) == max(every_bar["equity"])
    assert min(overview["equity_low"]) == min(every_bar["equity"])
    near = owner.get(f"{path}?trade=151")
    rows = slice(near["first"], near["stop"])
    assert 0 < rows.start < 1_501 < rows.stop < 2_000
    assert [1_501 - near["first"], "long"] in near["prices"][0]["markers"]
    assert (near["equity"], near["drawdown"]) == (
        every_bar["equity"][rows],
        every_bar["drawdown"][rows],
    )


def test_a_comparison_names_what_differs(owner):
    agent, dataset = owner.agent(), owner.upload().json()
    first = owner.backtest(agent, dataset, params={"n": 1, "same": 2})["id"]
    second = owner.backtest(agent, dataset, params={"n": "<b>", "same": 2}, fee=0)["id"]
    other = owner.upload(RISING.replace("146", "147")).json()
    third = owner.backtest(agent, other, start="2024-01-02")["id"]
    path = f"/api/backtests/{first}/compare?with="

    alike = owner.get(path + second)
    assert [each["id"] for each in alike["backtests"]] == [first, second]
    assert (alike["same_data"], alike["same_window"], alike["warnings"]) == (True, True, [])
    assert alike["differences"] == [
        {"kind": "setting", "name": "fee", "values": [0.001, 0]},
        {"kind": "parameter", "name": "n", "values": [1, "<b>"]},
    ]
    shown = owner.web.get("/backtests/compare", {"backtest": [first, second, third]}).text
    assert all(text in shown for text in ("different prices", "different periods", "&lt;b&gt;"))
    assert f'name="backtest" value="{third}"' in owner.web.get("/backtests").text

    assert (
        "Tick from 2" in owner.web.get("/backtests/compare", {"backtest": first}, follow=True).text
    )
    assert owner.api.get(path + owner.queue_backtest(agent, dataset)["id"]).status_code == 409
    assert owner.api.get(path + "nonsense").status_code == 404
    assert owner.api.get(path + "&with=".join("abcdef")).status_code == 400


def test_another_workspaces_backtest_cannot_be_compared(owner, outsider):
    ids = [outsider.backtest()["id"], owner.backtest()["id"]]
    assert outsider.web.get("/backtests/compare", {"backtest": ids}).status_code == 404
    assert outsider.api.get("/api/backtests/{}/compare?with={}".format(*ids)).status_code == 404
