from decimal import Decimal

import numpy as np
import pytest

from backtests.engine.breakdown import distribution, monthly_returns
from backtests.engine.feed import Feed
from backtests.engine.replay import Replay
from backtests.engine.report import result_json
from backtests.engine.run import result_of
from brokers.core.intents import Intent
from brokers.core.terms import Terms
from tests.prices import DAY, FREE, START, bars

BUY, SELL, SHORT, COVER = (Intent(action) for action in ("buy", "sell", "short", "cover"))
WILD = (100, 900, 1, 100)


def excursions(series, *intents, others=(), **settings):
    """Each trade's best and worst, in percent, with an intent for each of the first bars."""
    feed = Feed([series, *others])
    replay = Replay(feed, Terms.parse(FREE | settings))
    for time, intent in zip(series.time, intents, strict=False):
        if intent:
            replay.signal(int(feed.times.searchsorted(time)), series.symbol, intent)
    replay.close_before(len(feed))
    return [
        (round(100 * trade["best_excursion"], 6), round(100 * trade["worst_excursion"], 6))
        for trade in result_json(result_of(replay, None))["trades"]
    ]


def test_fills_at_the_open_count_the_entrys_bar_and_only_the_open_of_the_exits():
    series = bars(WILD, (100, 104, 93, 101), (101, 108, 99, 102), (111, 900, 1, 100), WILD)
    assert excursions(series, BUY, None, SELL) == [(11, -7)]
    assert excursions(series, SHORT, None, COVER) == [(7, -11)]


def test_fills_at_the_close_count_the_exits_bar_and_nothing_of_the_entrys():
    series = bars(WILD, (100, 104, 93, 101), (101, 108, 99, 102), WILD)
    assert excursions(series, BUY, None, SELL, fill="close") == [(8, -7)]
    named = Intent("sell", exit_reason="stop_loss")
    assert excursions(series, BUY, None, named, fill="close") == [(8, -7)]


@pytest.mark.parametrize("fill", ["next_open", "close"])
@pytest.mark.parametrize(
    ("action", "levels", "last", "expected"),
    [
        ("buy", {"stop_loss": 95}, (103, 150, 50, 140), (3, -5)),
        ("buy", {"stop_loss": 95}, (80, 150, 50, 140), (2, -20)),
        ("buy", {"take_profit": 110}, (98, 150, 50, 60), (10, -2)),
        ("short", {"stop_loss": 105}, (97, 150, 50, 60), (3, -5)),
        ("short", {"take_profit": 90}, (101, 150, 50, 140), (10, -2)),
    ],
)
def test_a_bar_that_hits_a_level_gives_only_its_open_and_the_fill(
    action, levels, last, expected, fill
):
    entry = Intent(action, **{name: Decimal(level) for name, level in levels.items()})
    assert excursions(bars(WILD, (100, 102, 99, 100), last), entry, fill=fill) == [expected]


def test_a_stop_on_the_entrys_bar_credits_none_of_its_high():
    assert excursions(bars(100, WILD, 100), Intent("buy", stop_loss=Decimal(96))) == [(0, -4)]


def test_the_end_of_the_data_counts_the_whole_last_bar_but_an_exit_so_named_does_not():
    series = bars(100, 100, (100, 120, 90, 105), (100, 130, 80, 100))
    assert excursions(series, BUY) == [(30, -20)]
    assert excursions(series, BUY, Intent("sell", exit_reason="stopped")) == [(0, 0)]


def test_each_partial_exit_is_measured_from_the_entry_to_itself():
    half = Intent("sell", fraction=Decimal("0.5"))
    series = bars(100, (100, 105, 90, 100), (100, 120, 95, 100), (100, 110, 70, 100), WILD, WILD)
    assert excursions(series, BUY, half, half, SELL) == [(5, -10), (20, -10), (20, -30)]


def test_slippage_is_in_both_fills():
    # Bought at 101 and sold at 99.
    assert excursions(bars(100, 100, 100), BUY, SELL, slippage_bps=100) == [(0, -1.980198)]


def test_another_symbols_days_and_prices_do_not_count():
    series = bars(100, (100, 105, 98, 100), (101, 900, 1, 100), 100, days=[0, 2, 5, 6])
    assert excursions(series, BUY, SELL, others=[bars(*[WILD] * 8, symbol="Y")]) == [(5, -2)]


def test_months_run_from_the_capital_and_skip_those_without_bars():
    # 1 and 31 January, 1 February, and 1 and 2 April.
    times = START + DAY * np.array([0, 30, 31, 91, 92])
    assert monthly_returns(times, np.array([90, 125, 100, 70, 150.0]), 100) == [
        {"month": "2024-01", "return": 0.25},
        {"month": "2024-02", "return": pytest.approx(-0.2)},
        {"month": "2024-04", "return": 0.5},
    ]
    before_1970 = monthly_returns(np.array([-1, 0]), np.array([100, 200.0]), 100)
    assert before_1970 == [{"month": "1969-12", "return": 0}, {"month": "1970-01", "return": 1}]


def test_the_distribution_has_round_bins_that_never_mix_wins_and_losses():
    bins = distribution(np.array([-0.07, -0.001, 0, 1e-15, 0.07, 0.0701, 0.12]))
    assert len(bins) == 20
    assert [tuple(each.values()) for each in bins if each["trades"]] == [
        (-0.08, -0.07, 1),
        (-0.01, 0, 2),
        (0, 0.01, 1),
        (0.06, 0.07, 1),
        (0.07, 0.08, 1),
        (0.11, 0.12, 1),
    ]
    assert distribution(np.array([])) == []
    assert [each["trades"] for each in distribution(np.zeros(3))] == [3]
