"""The optional costs, against hand calculations."""

from dataclasses import replace

import numpy as np
import pytest

from backtests.engine.feed import Feed
from backtests.engine.replay import Replay
from backtests.engine.run import result_of
from brokers.core.intents import parse_signal
from brokers.core.terms import InvalidSetting, Terms
from tests.prices import FREE, bars, day_of

HUNDRED = {"action": "buy", "quantity": 100}
# Of 10,000, this is 1 a day.
A_BASIS_POINT_A_DAY = 0.036525


def run(all_series, scripts, **settings):
    """A script for each series, with a signal for each step. It needs no sandbox."""
    replay = Replay(Feed(all_series), Terms.parse(FREE | settings))
    for step in range(len(replay.feed)):
        for series, script in zip(all_series, scripts, strict=True):
            if step < len(script) and (signal := script[step]):
                signal = {"action": signal} if isinstance(signal, str) else signal
                replay.signal(step, series.symbol, parse_signal(signal))
    replay.close_before(len(replay.feed))
    result = result_of(replay, None)
    gained = result.equity[-1] - float(replay.simulator.terms.capital)
    assert float(sum(trade.pnl for trade in result.trades)) == pytest.approx(gained)
    return result


def play(series, *signals, **settings):
    return run([series], [signals], **settings)


def with_volume(series, *volumes):
    return replace(series, volume=np.array(volumes, float))


def parts(result):
    return [
        (day_of(t.exit_time), float(t.quantity), float(t.exit_price), t.exit_reason)
        for t in result.trades
    ]


@pytest.mark.parametrize(
    ("costs", "quantity", "fees"),
    [
        ({"commission_per_share": 1}, 100, 200),
        ({"commission_per_share": 0.01, "fee": 0.01}, 100, 200),
        ({"min_commission": 100}, 100, 200),
        ({"min_commission": 50, "commission_per_share": 1}, 100, 200),
        ({"min_commission": 199, "commission_per_share": 1}, 99, 398),
        ({"min_commission": 101, "quantity_step": 10}, 90, 202),
    ],
)
def test_an_entry_of_all_the_cash_leaves_room_for_its_commission(costs, quantity, fees):
    [trade] = play(bars(99, 99, 99), "buy", size=1, **costs).trades
    assert (trade.quantity, trade.fees, trade.pnl) == (quantity, fees, -fees)


@pytest.mark.parametrize(
    "settings", [{"min_commission": 10_000}, {"sizing": "signal", "commission_per_share": 0.01}]
)
def test_an_entry_that_cannot_pay_its_commission_is_refused(settings):
    assert play(bars(100, 100, 100), HUNDRED, **settings).ignored == {"insufficient_capital": 1}


@pytest.mark.parametrize(
    ("signal", "entry", "exit"),
    [
        ({"action": "buy"}, 100.15, 99.85),
        ({"action": "buy", "stop_loss": 90}, 100.15, 89.865),
        ({"action": "buy", "take_profit": 110}, 100.15, 109.89),
        ({"action": "short", "take_profit": 90}, 99.85, 90.09),
    ],
)
def test_each_fill_pays_half_the_spread_and_a_target_no_slippage(signal, entry, exit):
    [trade] = play(bars(100, (100, 120, 80, 100)), signal, spread_bps=20, slippage_bps=5).trades
    assert (float(trade.entry_price), float(trade.exit_price)) == (entry, exit)


@pytest.mark.parametrize(
    ("action", "rates", "a_day"),
    [
        ("short", ["borrow_rate"], 1),
        ("buy", ["borrow_rate"], 0),
        ("buy", ["funding_rate"], 1),
        ("short", ["funding_rate"], -1),
        ("short", ["funding_rate", "borrow_rate"], 0),
    ],
)
def test_holding_costs_accrue_over_a_weekend(action, rates, a_day):
    series, rates = (
        bars(*[100] * 5, days=[0, 1, 2, 5, 6]),
        dict.fromkeys(rates, A_BASIS_POINT_A_DAY),
    )
    result = play(series, action, size=1, **rates)
    assert result.equity.tolist() == pytest.approx(
        [10_000 - a_day * days for days in (0, 0, 1, 4, 5)]
    )
    assert result.metrics["fees"] == pytest.approx(5 * a_day)


def test_funding_follows_the_price_and_a_partial_exit_takes_its_share():
    half = {"action": "sell", "fraction": 0.5}
    result = play(bars(100, 100, 200, 400), "buy", half, size=1, funding_rate=A_BASIS_POINT_A_DAY)
    # A day on 20,000, shared. Then a day on the remaining 50 at 400.
    assert [trade.fees for trade in result.trades] == [1, 3]


def test_hours_are_charged_at_midnight_and_at_the_exit():
    series = bars(*[100] * 7)
    series = replace(series, time=series.time[0] + (series.time - series.time[0]) // 4)
    equity = play(series, "buy", size=1, funding_rate=A_BASIS_POINT_A_DAY).equity
    assert (10_000 - equity).tolist() == pytest.approx([0, 0, 0, 0, 0.75, 0.75, 1.25])


def test_a_capped_entry_drops_its_rest_and_a_capped_exit_works_on():
    series = with_volume(bars(100, 100, 101, 102, 103, 104, 105), 0, 500, 200, 0, 250, 900, 900)
    result = play(series, "buy", "sell", "sell", None, "buy", max_volume_share=0.1)
    assert parts(result) == [(2, 20, 101, "signal"), (4, 25, 103, "signal"), (5, 5, 104, "signal")]
    assert result.ignored == {"no_position": 1, "already_in_position": 1}
    assert "Entries cut short by max_volume_share: 1." in result.warnings


def test_a_stop_shares_its_bar_with_the_entry_and_goes_on_though_the_price_recovers():
    series = with_volume(bars(100, (100, 100, 90, 99), 120, 121), 0, 1_050, 600, 1)
    result = play(series, {"action": "buy", "stop_loss": 95}, max_volume_share=0.1)
    assert parts(result) == [
        (1, 10, 95, "stop_loss"),
        (2, 60, 120, "stop_loss"),
        (3, 0.1, 121, "stop_loss"),
        (3, 24.9, 121, "end_of_data"),
    ]


def test_the_rest_of_a_target_waits_for_its_price():
    series = with_volume(bars(100, 100, 110, 105, 111), 0, 1_000, 409, 1_000, 1_000)
    signal = {"action": "buy", "take_profit": 110}
    result = play(series, signal, max_volume_share=0.1, quantity_step=1)
    assert parts(result) == [(2, 40, 110, "take_profit"), (4, 55, 111, "take_profit")]


def test_prices_without_volume_fill_nothing_under_a_cap_and_say_so():
    result = play(with_volume(bars(1, 1, 1), 0, 0, 0), "buy", max_volume_share=0.5)
    assert (result.trades, result.ignored) == ([], {"no_volume": 1})
    assert any(warning.startswith("X has no volume") for warning in result.warnings)


@pytest.mark.parametrize(
    "settings",
    [
        {"commission_per_share": -1},
        {"min_commission": "nan"},
        {"borrow_rate": -0.1},
        {"funding_rate": 11},
        {"max_volume_share": 0},
        {"max_volume_share": 10},
        {"spread_bps": 9_000, "slippage_bps": 6_000},
    ],
)
def test_a_bad_cost_is_refused_by_name(settings):
    with pytest.raises(InvalidSetting, match=f"^{next(iter(settings))} must"):
        Terms.parse(settings)


def test_results_by_symbol_include_one_that_never_traded():
    prices = {"A": (100, 100, 110, 100, 96), "B": (50, 50, 50, 50, 45), "C": (1,) * 5}
    ten = {"action": "buy", "quantity": 10}
    result = run(
        [bars(*each, symbol=symbol) for symbol, each in prices.items()],
        [[ten, "sell", ten], [ten], []],
        sizing="signal",
    )
    names = ("symbol", "trade_count", "win_rate", "profit_factor", "pnl", "contribution")
    assert [tuple(each[name] for name in names) for each in result.by_symbol] == [
        ("A", 2, 0.5, 2.5, 60, 0.006),
        ("B", 1, 0, 0, -50, -0.005),
        ("C", 0, None, None, 0, 0),
    ]


def test_bars_that_overlap_in_time_are_warned_of():
    early, late = bars(1, 1, 1, symbol="A"), bars(1, 1, 1, symbol="B")
    late = replace(late, time=late.time + 5 * 3_600_000_000)
    assert "knew its close too early" in run([early, late], [[], []]).warnings[0]
