"""Goals: a hard one trips the breaker, and a soft one only shows."""

from collections.abc import Mapping
from typing import Any

from brokers.core.terms import InvalidSetting

METRICS = (
    *("max_drawdown", "profit_factor", "win_rate", "sharpe"),
    *("monthly_return", "daily_loss", "expectancy", "open_positions"),
)
_FRACTIONS = ("max_drawdown", "win_rate", "daily_loss")
_BOUNDS = ("at_most", "at_least")
_MAX_GOALS = 20
_NEAR = 0.1

Goal = Mapping[str, Any]


def parse_goals(values: Any) -> list[dict[str, Any]]:
    if not isinstance(values, list) or len(values) > _MAX_GOALS:
        raise InvalidSetting("goals", f"must be a list of up to {_MAX_GOALS}")
    return [_parse_goal(value) for value in values]


def bound_of(goal: Goal) -> str:
    return "at_most" if "at_most" in goal else "at_least"


def in_words(goal: Goal) -> str:
    return f"{goal['metric']} {bound_of(goal).replace('_', ' ')} {goal[bound_of(goal)]:g}"


def state_of(goal: Goal, figures: Mapping[str, float | None]) -> str:
    value, threshold = figures[goal["metric"]], goal[bound_of(goal)]
    if value is None:
        return "waiting"
    room = threshold - value if "at_most" in goal else value - threshold
    if room < 0:
        return "breached"
    return "at_risk" if room <= _NEAR * abs(threshold) else "on_track"


def _parse_goal(goal: Any) -> dict[str, Any]:
    if not isinstance(goal, dict) or goal.get("metric") not in METRICS:
        raise InvalidSetting("metric", f"must be one of {', '.join(METRICS)}")
    if unknown := goal.keys() - {"metric", "hard", *_BOUNDS}:
        raise InvalidSetting(ascii(min(unknown)), "is not part of a goal")
    bounds = [bound for bound in _BOUNDS if goal.get(bound) is not None]
    if len(bounds) != 1:
        raise InvalidSetting(goal["metric"], "needs either at_most or at_least")
    threshold, hard = goal[bounds[0]], goal.get("hard", False)
    if type(threshold) not in (int, float) or not abs(threshold) <= 1e15:
        raise InvalidSetting(bounds[0], "must be a number")
    if goal["metric"] in _FRACTIONS and not 0 <= threshold <= 1:
        raise InvalidSetting(goal["metric"], "is a fraction from 0 to 1 (0.04 is 4%)")
    if not isinstance(hard, bool):
        raise InvalidSetting("hard", "must be true or false")
    return {"metric": goal["metric"], bounds[0]: threshold, "hard": hard}
