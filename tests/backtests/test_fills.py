"""Each rule of a bar, and each wrong fill that other tools have shipped, worked out by hand."""

from decimal import Decimal as D

import pytest

from tests.prices import FREE, LISTENING, bars, day_of, play, play_many

SLIP = {"fee": 0, "slippage_bps": 100}
UNITS = {"sizing": "signal", **FREE}


def entry(action="buy", **more):
    return {"action": action, **more}


def outcome(result):
    return [(day_of(t.exit_time), t.exit_price, t.exit_reason) for t in result.trades]


@pytest.mark.parametrize("sealed", [False, True])
def test_a_signal_fills_at_the_next_open_with_slippage_and_both_fees(sealed):
    series = bars((90, 96, 89, 95), (100, 106, 99, 105), (110, 121, 109, 120), 130)
    result = play(series, "buy", "sell", sealed=sealed)

    (trade,) = result.trades
    quantity = 9_500 / (100.05 * 1.001)
    assert (day_of(trade.entry_time), day_of(trade.exit_time)) == (1, 2)
    assert (trade.entry_price, trade.exit_price) == (D("100.05"), D("109.945"))
    assert float(trade.quantity) == pytest.approx(quantity)
    assert float(trade.pnl) == pytest.approx(quantity * 109.945 * 0.999 - 9_500)
    assert result.equity[:2] == pytest.approx([10_000, 500 + quantity * 105])
    assert result.metrics["final_equity"] == pytest.approx(10_000 + float(trade.pnl))


def test_a_gain_smaller_than_the_two_fees_is_a_loss():
    result = play(
        bars(100, 100, 100.15), entry(quantity=10), "sell", sizing="signal", slippage_bps=0
    )
    assert result.trades[0].pnl == D("1.5") - D("1") - D("1.0015")
    assert result.metrics["win_rate"] == 0


@pytest.mark.parametrize(
    ("action", "bar", "price", "reason"),
    [
        pytest.param("buy", (85, 115, 84, 112), "84.15", "stop_loss", id="gap through the stop"),
        pytest.param("buy", (112, 113, 80, 85), "112", "take_profit", id="gap through the target"),
        pytest.param("buy", (100, 115, 85, 112), "89.1", "stop_loss", id="both inside the bar"),
        pytest.param("buy", (100, 101, 90, 100), "89.1", "stop_loss", id="low touches exactly"),
        pytest.param("buy", (100, 110, 99, 100), "110", "take_profit", id="high touches exactly"),
        pytest.param("short", (115, 116, 85, 88), "116.15", "stop_loss", id="short gaps up"),
        pytest.param("short", (88, 120, 87, 115), "88", "take_profit", id="short gaps down"),
        pytest.param("short", (100, 115, 85, 88), "111.1", "stop_loss", id="short, both inside"),
        pytest.param("short", (100, 101, 90, 100), "90", "take_profit", id="short target"),
    ],
)
def test_levels(action, bar, price, reason):
    stop, target = (90, 110) if action == "buy" else (110, 90)
    signal = entry(action, stop_loss=stop, take_profit=target)
    result = play(bars(100, 100, 100, bar, 100), signal, **SLIP)

    assert outcome(result) == [(3, D(price), reason)]
    assert (result.trades[0].stop_loss, result.trades[0].take_profit) == (stop, target)


def test_a_stop_is_live_on_the_entry_bar():
    result = play(bars(100, (100, 101, 90, 92), 70), entry(stop_loss=95), **FREE)
    assert outcome(result) == [(1, 95, "stop_loss")]
    assert result.trades[0].entry_time == result.trades[0].exit_time


def test_a_target_set_later_does_not_turn_a_gap_through_the_stop_into_a_win():
    series = bars(100, 100, (80, 120, 79, 118), 118)
    result = play(series, entry(stop_loss=90), entry("hold", take_profit=110), **FREE)
    assert outcome(result) == [(2, 80, "stop_loss")]


def test_a_moved_stop_is_live_from_the_next_bar_and_fills_inside_that_bar():
    series = bars(100, (100, 110, 96, 108), (104, 105, 101, 102), 102)
    result = play(series, entry(stop_loss=90), entry("hold", stop_loss=107), **FREE)
    assert outcome(result) == [(2, 104, "stop_loss")]


def test_partial_exits_share_the_entry_fee_and_keep_the_levels():
    result = play(
        bars(100, 100, 110, 120, (100, 100, 80, 85), 85),
        entry(quantity=10, stop_loss=90),
        entry("sell", fraction=0.5, quantity=1, exit_reason="half"),
        entry("sell", quantity=2),
        sizing="signal",
        slippage_bps=0,
        fee=0.01,
    )
    assert [(t.quantity, t.pnl, t.exit_reason) for t in result.trades] == [
        (5, 50 - 5 - D("5.5"), "half"),
        (2, 40 - 2 - D("2.4"), "signal"),
        (3, -30 - 3 - D("2.7"), "stop_loss"),
    ]


def test_an_exit_for_more_than_is_held_closes_what_is_held():
    result = play(bars(100, 100, 100, 100), entry(quantity=3), entry("sell", quantity=50), **UNITS)
    assert [trade.quantity for trade in result.trades] == [3]


def test_selling_the_quantity_of_a_fill_leaves_no_dust():
    code = """class Agent:
    held = 0
    def on_fill(self, fill): self.held = fill["position"]
    def on_bar(self, bar):
        return {"action": "sell", "quantity": self.held} if self.held else {"action": "buy"}
"""
    result = play(bars(*[97, 101, 103, 107, 109] * 4, 100), code=code)
    assert [trade.exit_reason for trade in result.trades] == ["signal"] * 10


def test_opening_a_short_changes_equity_only_by_its_costs():
    result = play(
        bars(100, 100, 90, 80), entry("short", quantity=10), sizing="signal", slippage_bps=0
    )
    assert result.equity == pytest.approx([10_000, 9_999, 10_099, 10_000 + 200 - 1 - 0.8])


@pytest.mark.parametrize("sealed", [False, True])
def test_a_ruined_short_is_liquidated_and_the_run_ends_there(sealed):
    code = """class Agent:
    seen = 0
    def on_bar(self, bar):
        self.seen += 1
        assert bar["close"] != 50
        return {"action": "short"} if self.seen == 1 else None
    def get_state(self): return {"seen": self.seen}
"""
    result = play(bars(100, 100, 150, 250, *[50] * 996), code=code, sealed=sealed, **FREE)
    assert outcome(result) == [(3, 250, "liquidated")]
    assert (result.bars, result.final_state) == (4, {"seen": 4})
    assert result.metrics["final_equity"] == 10_000 - 95 * 150
    assert [warning[:10] for warning in result.warnings] == ["Liquidated"]


def test_the_end_of_the_data_closes_with_costs_and_fills_no_last_signal():
    result = play(
        bars(100, 100, 200), entry(quantity=10), sizing="signal", fee=0.01, slippage_bps=100
    )
    assert outcome(result) == [(2, 198, "end_of_data")]
    assert result.equity[-1] == pytest.approx(10_000 + 10 * (198 - 101) - 10.1 - 19.8)
    for fill in ("next_open", "close"):
        assert play(bars(100, 100), None, "buy", fill=fill).trades == []


def test_filling_at_the_close_makes_levels_live_from_the_next_bar():
    series = bars((100, 101, 80, 98), (99, 99, 94, 96), 96)
    result = play(series, entry(stop_loss=95), fill="close", **FREE)
    assert (day_of(result.trades[0].entry_time), result.trades[0].entry_price) == (0, 98)
    assert outcome(result) == [(1, 95, "stop_loss")]


def test_signals_that_cannot_apply_are_counted_and_shown():
    signals = ("sell", entry("hold", stop_loss=1), "buy", "buy", "short", "cover", "sell")
    result = play(bars(*[100] * 9), *signals)
    assert result.ignored == {
        "no_position": 1,
        "levels_without_position": 1,
        "already_in_position": 2,
        "wrong_side": 1,
    }
    assert result.warnings[0] == "2 signals were ignored: an entry came while a position was open."


@pytest.mark.parametrize(
    ("settings", "signal", "quantity"),
    [
        ({}, entry(quantity=3), 95),
        ({"sizing": "signal"}, entry(quantity=3), 3),
        ({"sizing": "signal"}, entry(), 95),
        ({"size": 0.5, "capital": 1_000}, entry(), 5),
        ({"quantity_step": 10}, entry(), 90),
        ({"max_positions": 4}, entry(), D("23.75")),
    ],
)
def test_sizing(settings, signal, quantity):
    assert play(bars(100, 100, 100), signal, **FREE, **settings).trades[0].quantity == quantity


@pytest.mark.parametrize("sealed", [False, True])
def test_the_agent_hears_of_fills_and_refusals(sealed):
    signals = (entry(quantity=101), entry(quantity=10, stop_loss=95))
    result = play(bars(100, 100, 100, 90, 90), *signals, code=LISTENING, sealed=sealed, **UNITS)

    refusal, bought, stopped = result.final_state["heard"]
    assert (refusal["reason"], refusal["action"]) == ("insufficient_capital", "buy")
    assert bought == {
        "timestamp": "2024-01-03T00:00:00+00:00",
        "symbol": "X",
        "action": "buy",
        "side": "buy",
        "quantity": 10,
        "price": 100,
        "fee": 0,
        "position": 10,
        "cash": 9_000,
        "exit_reason": None,
        "pnl": None,
    }
    assert (stopped["position"], stopped["cash"], stopped["pnl"]) == (0, 9_900, -100)


def test_exits_fill_before_entries_so_that_one_symbol_can_pay_for_another():
    first, second = bars(*[50] * 4, symbol="A"), bars(*[100] * 4, symbol="B")
    scripts = {"A": [None, "buy"], "B": ["buy", "sell"]}
    result = play_many([first, second], scripts, max_positions=1, **FREE)
    assert [(t.symbol, t.quantity) for t in result.trades] == [("B", 95), ("A", 190)]


def test_symbols_share_the_capital_and_each_fills_on_its_own_calendar():
    daily, sparse = bars(*[100] * 6, symbol="A"), bars(10, 10, 20, symbol="B", days=[0, 3, 4])
    result = play_many([daily, sparse], {"A": ["buy"], "B": ["buy"]}, **FREE)
    assert [
        (t.symbol, day_of(t.entry_time), day_of(t.exit_time), t.quantity) for t in result.trades
    ] == [
        ("B", 3, 4, 475),
        ("A", 1, 5, D("47.5")),
    ]
    assert result.bars == 9


def test_an_entry_beyond_max_positions_is_refused():
    both = [bars(100, 100, 100, symbol=symbol) for symbol in "AB"]
    result = play_many(both, {"A": ["buy"], "B": ["buy"]}, max_positions=1)
    assert ([t.symbol for t in result.trades], result.ignored) == (["A"], {"max_positions": 1})
