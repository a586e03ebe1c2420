"""The tools for data, accounts, memory and backtests, and that none sees a replay's future."""

import numpy as np
import pytest
import talib
from django.utils import timezone

from backtests import tools as backtest_tools
from memory.store import add_lesson
from tests.feeds import scripted
from tests.furnished import contents
from tests.model_server import call, steps
from tests.playbooks import BILLING, LIMITED, WATCHING, FeedPlayer, Player, results_of
from tests.prices import bars

RISING = bars(*range(100, 130))


@pytest.fixture
def player(owner, model):
    """Its next tick is at the close of 104, on 5 January."""
    model.script = steps("Nothing.")
    player = Player(owner, series=RISING)
    return player.go_live(player.write(**LIMITED)).play(4)


def closes(result):
    return [row[4] for row in result["bars"]]


def test_market_data_ends_at_the_ticks_bar_whatever_is_asked(player, model):
    dataset = player.account["replay"]["dataset"]
    own, stored, later, other = player.ticks_with(
        model,
        call("get_market_data", bars=3, indicators=["ema(period=3)"]),
        call("get_market_data", dataset=dataset, bars=150),
        call("get_market_data", dataset="BTC-USD", bars=1),
        call("get_market_data", symbol="Y"),
    )
    assert closes(own) == [102, 103, 104]
    assert own["figures"]["ema(period=3)"] == talib.EMA(np.arange(100.0, 105), 3)[-1]
    assert closes(stored) == [100, 101, 102, 103, 104]
    assert isinstance(later, str) or later["bars"][-1][0] < "2024-01-05"
    assert "has only 1d bars of X" in other


def test_a_chat_sees_a_replay_only_as_far_as_it_has_played(player, model):
    stored = call("get_market_data", dataset=player.account["replay"]["dataset"])
    seen = player.uses(model, call("get_market_data"), stored)
    assert [closes(each) for each in seen] == [[100, 101, 102, 103]] * 2


def test_on_a_feed_any_symbol_can_be_read(owner, model, exchange, clock):
    exchange.minutes["ETH"] = scripted(10, 11, 12)
    player = FeedPlayer(owner, clock, interval="1m")
    clock.shift(120)
    seen, unknown = player.uses(
        model,
        call("get_market_data", symbol="ETH/USDT", bars=2),
        call("get_market_data", symbol="NOPE/USDT"),
    )
    assert (closes(seen), "NOPE/USDT" in unknown) == ([10, 11], True)


def test_a_plot_is_shown_with_its_call(owner, player, model):
    asked = call("plot_series", title="<b>Up", indicators=["sma(period=2)", "rsi(period=2)"])
    [told] = player.ticks_with(model, asked)
    assert (told["lowest"], told["highest"]) == (100, 104)
    shown = owner.web.get(f"/agent-studio/{player.id}/journal/run:1").text
    assert (shown.count("<polyline"), "&lt;b&gt;Up</figcaption>" in shown) == (3, True)
    assert 'points="0.0,100.00 250.0,75.00 500.0,50.00 750.0,25.00 1000.0,0.00"' in shown


def test_the_account_shows_positions_and_open_orders(player, model):
    player.ticks_with(model, call("place_order", symbol="X", action="buy", quantity=5))
    [book] = player.ticks_with(model, call("get_account"))[0]["books"]
    [held] = book["positions"]
    assert (held["quantity"], held["entry_price"], book["cash"]) == (5, 105, 10_000 - 525)
    assert player.uses(model, call("get_account"))[0]["books"] == [book]


def test_a_lesson_is_found_again_but_not_by_an_earlier_clock(owner, player, model):
    add_lesson(owner.workspace_id, player.id, "later", "Learnt in the present.", timezone.now())
    search = call("search_memory", query="what was learnt")
    _, found = player.ticks_with(model, call("annotate_memory", text="Gaps fade."), search)
    assert [each["text"] for each in found["lessons"]] == ["Gaps fade."]


def test_backtests_and_downloads_end_before_the_replays_day(owner, player, model, monkeypatch):
    monkeypatch.setattr(backtest_tools, "PATIENCE_SECONDS", 0)
    dataset, coded = player.account["replay"]["dataset"], owner.agent()
    whole = owner.backtest(coded, {"id": dataset})
    position = {"total_amount_quote": 1_000, "stop_loss": 1}
    queued, hidden, played, _ = player.ticks_with(
        model,
        call("run_backtest", agent="Buyer", datasets=[dataset], end="2030-01-01"),
        call("read_backtest", backtest=whole["id"]),
        call("backtest_executor", kind="position", config=position, dataset=dataset),
        call("pull_history", source="binance", symbol="BTC/USDT", start="2024-01-01"),
    )
    assert (owner.work_on(queued)["bars"], played["bars"]) == (3, 3)
    assert "no such backtest" in hidden
    assert owner.get("/api/downloads")["results"][0]["end"].startswith("2024-01-05")
    [read] = player.ticks_with(model, call("read_backtest", backtest=queued["id"]))
    assert read["metrics"]["buy_and_hold_return"] == pytest.approx(102 / 100 - 1)


def test_in_a_dry_run_no_tool_leaves_a_trace(database, owner, model):
    player, coded = Player(owner, series=RISING), owner.agent()
    Player(owner, name="Other")
    calls = [
        call("run_backtest", agent=coded["id"], datasets=[player.account["replay"]["dataset"]]),
        call("pull_history", source="binance", symbol="BTC/USDT", start="2024-01-01"),
        call("annotate_memory", text="A lesson."),
        call("delegate_task", agent="Other", text="Look."),
        call("write_routine", text="A range."),
        call("notify", title="Up"),
        call("report", title="Up", text="It rose."),
        call("propose_going_live", strategy_id="grid", reason="Ready."),
    ]
    model.script = steps([*calls, call("list_datasets"), call("get_available_models")], "Done.")
    key, before = player.write(WATCHING), contents(database, owner.workspace_id)
    [tick] = player.dry_run(key)["ticks"]
    assert [each["tool"] for each in tick["withheld"]] == [each.name for each in calls]
    *_, listed, [offered] = results_of(tick)
    assert ("last_time" in listed["datasets"][0], offered["name"]) == (False, "gpt-4o-mini")
    after = contents(database, owner.workspace_id)
    changed = {table for table in before if before[table] != after[table]}
    assert changed == {"agents_session", "agents_tick", "accounts_auditentry", *BILLING}


def test_the_allow_list_and_the_budget_apply_from_the_next_tick(owner, player, model):
    path = f"{player.path}/tools"
    for field, body in [("tools", {"tools": ["nope"]}), ("calls", {"budget": {"calls": 0}})]:
        assert list(owner.patch(path, body).json()) == [field]
    owner.patch(path, {"tools": ["get_account"], "budget": {"calls": 2}})
    order = call("place_order", symbol="X", action="buy", quantity=1)
    refused, *others = player.ticks_with(model, order, call("get_account"), call("get_account"))
    assert ("no tool named" in refused, len(others)) == (True, 1)
    assert (model.requests[-1].tools, player.list("decisions")) == (["get_account"], [])
