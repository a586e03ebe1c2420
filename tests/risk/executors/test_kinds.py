"""Each kind on a replay account with no costs. The figures are worked out by hand."""

import pytest

from tests.executors import GRID, POSITION, Working, running


def test_an_order_rests_fills_and_leaves_a_position_with_its_stop(owner):
    trader = running(owner, 100, 99, (99, 99, 79, 85))
    limit = {"order_type": "limit", "price": 80, "stop_loss_pct": 10}
    order = Working(trader, "order", action="buy", total_amount_quote=800, **limit)
    trader.play(1)
    assert (order["status"], order.resting) == ("active", [80])
    trader.play(1)
    assert (order["status"], order.fills) == ("completed", [("buy", 10, 80)])
    assert trader.list("positions", "quantity", "stop_loss") == [(10, 72)]
    trader.verify()


def test_an_order_that_never_fills_is_cancelled_at_its_time_limit(owner):
    trader = running(owner, 100)
    limit = {"order_type": "limit", "price": 95, "time_limit_sec": 2 * 86_400}
    order = Working(trader, "order", action="buy", **POSITION, **limit)
    assert order.after(1)["status"] == "active"
    assert trader.play(1).list("orders", "status") == ["cancelled"]
    assert (order["status"], order["reason"]) == ("completed", "The time limit passed")


def test_a_positions_target_is_measured_from_its_fill_and_held_at_the_venue(owner):
    trader = running(owner, 100, 125, (125, 140, 125, 126))
    position = Working(trader, "position", **POSITION, take_profit_pct=30)
    assert trader.play(1).list("positions", "stop_loss", "take_profit") == [(90, 162.5)]
    assert position.after(1)["status"] == "active"  # 130, from the last close, was passed.


def test_a_trailing_stop_waits_for_its_gain_and_never_loosens(owner):
    trader = running(owner, 100, 100, 104, 120, 115, (115, 115, 100, 101))
    position = Working(
        trader, "position", **POSITION, trailing_stop_pct=10, trailing_activation_pct=5
    )
    assert [trader.play(1).list("positions", "stop_loss") for _ in range(5)] == [
        [90],
        [90],
        [108],
        [108],
        [],
    ]
    assert position.fills == [("buy", 10, 100), ("sell", 10, 108)]
    assert (position["status"], position["reason"], position["pnl"]) == (
        "completed",
        "The stop was hit",
        80,
    )
    trader.verify()


def test_a_short_is_closed_at_the_open_after_its_time_limit(owner):
    trader = running(owner, 100, 100, 98, 97)
    config = {"total_amount_quote": 1_000, "stop_loss_pct": 5, "time_limit_sec": 2 * 86_400}
    position = Working(trader, "position", side="short", **config)
    assert trader.play(3).list("trades", "pnl", "exit_reason") == [(30, "time_limit")]
    assert position["status"] == "completed"


def test_dca_adds_at_each_step_and_aims_from_the_average(owner):
    trader = running(owner, 100, 100, (100, 100, 79, 80), 80, (80, 120, 80, 80))
    ladder = {"levels": 3, "step_pct": 20, "size_multiplier": 2, "take_profit_pct": 5}
    dca = Working(trader, "dca", total_amount_quote=1_400, stop_loss_pct=50, **ladder)
    assert dca.after(1).resting == [60, 80]
    # 200 at 100 and 400 at 80 are 7 units at 600/7, and 5% more is 90.
    assert trader.play(1).list("positions", "quantity", "stop_loss", "take_profit") == [(7, 30, 90)]
    trader.play(2)
    assert dca.fills == [("buy", 2, 100), ("buy", 5, 80), ("sell", 7, 90)]
    assert (dca["status"], dca.resting, dca["pnl"]) == ("completed", [], pytest.approx(30))
    trader.verify()


def test_twap_enters_in_equal_amounts_and_exits_in_equal_quantities(owner):
    trader = running(owner, 100, 100, 100, 125, 125, 200, 200, 150, 100)
    spread = {"slices": 3, "interval_sec": 2 * 86_400}
    twap = Working(trader, "twap", action="buy", total_amount_quote=3_000, stop_loss=50, **spread)
    assert twap["reserved"] == 2_000
    trader.play(5)
    assert twap.fills == [("buy", 10, 100), ("buy", 8, 125), ("buy", 5, 200)]
    exit = Working(trader, "twap", action="sell", quantity=21, slices=3, interval_sec=1)
    trader.play(3)
    assert exit.fills == [("sell", 7, 200), ("sell", 7, 150), ("sell", 7, 100)]
    assert (twap["status"], exit["status"]) == ("completed", "completed")
    assert trader.list("positions", "quantity", "stop_loss") == [(2, 50)]


def test_a_grid_buys_each_line_sells_it_a_line_higher_and_buys_it_again(owner):
    trader = running(owner, 99, (99, 99, 89, 91), 96, 96, 100, 100, 111)
    grid = Working(trader, "grid", **GRID)
    assert (grid.resting, grid["reserved"]) == ([90, 95], 1_710)
    assert trader.play(1).list("positions", "quantity", "stop_loss") == [(18.5, 80)]
    assert grid.after(2).resting == [90]
    assert grid.after(2).resting == [90, 95]
    assert grid.fills == [("buy", 9, 95), ("buy", 9.5, 90), ("sell", 9.5, 96), ("sell", 9, 100)]
    trader.play(1)
    assert (grid["reason"], grid.resting) == ("The price left the range", [])
    assert grid["pnl"] == pytest.approx(9.5 * 6 + 9 * 5)
    trader.verify()


def test_a_grid_keeps_only_its_nearest_entries_resting(owner):
    trader = running(owner, 96, 106)
    grid = Working(trader, "grid", **GRID, max_open_orders=2)
    assert grid.resting == [90, 95]
    assert grid.after(1).resting == [100, 105]


def test_grid_strike_waits_for_its_range_and_starts_again_until_its_stop_outs_are_spent(owner):
    fall = (92, 92, 70, 70)
    trader = running(owner, 120, 92, fall, 92, 92, fall, 92)
    strike = Working(trader, "grid_strike", **GRID, cooldown_sec=2 * 86_400, max_stop_outs=2)
    assert (strike.resting, strike["reserved"]) == ([], 3_420)
    assert [strike.after(1).resting for _ in range(6)] == [[90], [], [], [90], [], []]
    assert strike.fills == [("buy", 9.5, 90), ("sell", 9.5, 80)] * 2
    assert (strike["status"], strike["reserved"]) == ("completed", 0)
    trader.verify()
