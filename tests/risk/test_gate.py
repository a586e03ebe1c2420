"""The gate, goals and the book's record, as plain functions."""

import math
import statistics
from datetime import date, timedelta
from decimal import Decimal as D

import pytest

from brokers.core.terms import InvalidSetting
from risk.core.envelope import Usage, parse_envelope
from risk.core.gate import Case, Check, judge
from risk.core.goals import parse_goals, state_of
from risk.core.watch import Watch
from tests.trading import WIDE

# 3% down today, with 2,000 at stake, of which 500 and 5 units in X. The order is for 1,000 more.
USAGE = Usage(D(9_700), D(10_000), D(2_000), D(500), D(5), D(4), D(2))


def case(limits=None, **changes):
    checks = (Check("agent", WIDE | (limits or {}), USAGE),)
    usual = Case("X", "buy", D(10), D(1_000), True, "full_auto", checks, consented=True)
    return usual._replace(**changes)


@pytest.mark.parametrize(
    ("name", "passes", "refuses"),
    [
        ("max_daily_loss_pct", 3.01, 3),
        ("max_open_exposure", 3_000, 2_999.99),
        ("max_position_size", 1_500, 1_499.99),
        ("max_leverage", 0.31, 0.309),
        ("max_consecutive_losses", 3, 2),
        ("max_orders_per_hour", 5, 4),
        ("allowed_symbols", ["Y", "X"], ["Y"]),
        ("max_quantity", {"X": 15, "Y": 1}, {"X": 14.9}),
    ],
)
def test_each_limit_alone_refuses_an_entry_and_never_an_exit(name, passes, refuses):
    assert judge(case({name: passes})).verdict == "cleared"
    verdict, reason = judge(case({name: refuses}))
    assert (verdict, reason.split()[0], ";" in reason) == ("refused", name, False)
    assert judge(case({name: refuses}, action="sell", adds_risk=False)).verdict == "cleared"


@pytest.mark.parametrize(
    ("changes", "entry", "exit"),
    [
        ({}, "cleared", "cleared"),
        ({"autonomy": "advisory"}, "proposed", "proposed"),
        ({"autonomy": "approval"}, "pending", "pending"),
        ({"autonomy": "approved", "consented": False}, "cleared", "cleared"),
        ({"autonomy": "approved", "breaker": "why"}, "halted", "cleared"),
        ({"breaker": "why"}, "halted", "cleared"),
        ({"consented": False}, "refused", "cleared"),
        ({"checks": ()}, "refused", "cleared"),
        ({"unknown": "price"}, "refused", "cleared"),
        ({"halt": "why"}, "voided", "voided"),
        ({"halt": "why", "autonomy": "person"}, "voided", "cleared"),
        ({"halt": "why", "autonomy": "system", "breaker": "why"}, "voided", "cleared"),
        ({"autonomy": "system"}, "refused", "cleared"),
    ],
)
def test_verdicts(changes, entry, exit):
    assert judge(case(**changes)).verdict == entry
    assert judge(case(**changes, action="sell", adds_risk=False)).verdict == exit


def test_advice_says_what_the_envelope_would_have():
    assert "max_position_size" in judge(case({"max_position_size": 1}, autonomy="advisory")).reason


@pytest.mark.parametrize(
    "envelope",
    [
        {"max_loss": 1},
        {"max_leverage": 0},
        {"max_leverage": "nan"},
        {"max_leverage": True},
        {"max_daily_loss_pct": 101},
        {"max_orders_per_hour": 1.5},
        {"allowed_symbols": "IBM"},
        {"max_quantity": {"X": -1}},
    ],
)
def test_a_bad_limit_is_refused_by_name(envelope):
    with pytest.raises(InvalidSetting, match=next(iter(envelope))):
        parse_envelope(envelope)


@pytest.mark.parametrize(
    "goal",
    [
        {"metric": "luck", "at_most": 1},
        {"metric": "sharpe"},
        {"metric": "sharpe", "at_most": 1, "at_least": 0},
        {"metric": "max_drawdown", "at_most": 4},
        {"metric": "sharpe", "at_least": "1"},
    ],
)
def test_a_bad_goal_is_refused(goal):
    with pytest.raises(InvalidSetting):
        parse_goals([goal])


@pytest.mark.parametrize(
    ("bound", "value", "state"),
    [
        ("at_most", 1.79, "on_track"),
        ("at_most", 1.81, "at_risk"),
        ("at_most", 2, "at_risk"),
        ("at_most", 2.01, "breached"),
        ("at_least", 2.21, "on_track"),
        ("at_least", 2.19, "at_risk"),
        ("at_least", 1.99, "breached"),
        ("at_least", None, "waiting"),
    ],
)
def test_a_goal_is_at_risk_within_a_tenth_of_its_threshold(bound, value, state):
    assert state_of({"metric": "sharpe", bound: 2}, {"sharpe": value}) == state


def test_the_figures_behind_goals():
    watch, closes = Watch.opening(D(100)), [100 + day % 7 * 2 for day in range(34)] + [99]
    for day, close in enumerate(closes):
        watch.mark(date(2024, 1, 1) + timedelta(day), D(close))
    for pnl in (5, 5, 5, 5, 5, 5, -2, -2, -2):
        watch.note_trade(D(pnl))
    assert watch.figures(0)["win_rate"] is None
    watch.note_trade(D(-4))

    returns = [b / a - 1 for a, b in zip([100, *closes], closes[:-1], strict=False)]
    assert watch.consecutive_losses == 4
    assert Watch.from_json(watch.to_json()).figures(1) == pytest.approx(
        {
            "max_drawdown": 1 - 99 / 112,
            "daily_loss": 1 - 99 / 110,
            "monthly_return": 0.04,
            "open_positions": 1,
            "win_rate": 0.6,
            "expectancy": 2,
            "profit_factor": 3,
            "sharpe": statistics.mean(returns) / statistics.stdev(returns) * math.sqrt(365.25),
        }
    )
