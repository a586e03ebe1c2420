"""What a screen asks for, and the verdict on each symbol."""

import math
from dataclasses import dataclass
from typing import Any

from accounts.errors import Invalid

MEASURES = {
    "price": "Price",
    "liquidity": "Liquidity",
    "volatility_pct": "Volatility",
    "trend_pct": "Trend",
}
# Each one's label, its measure, and -1 if the greatest comes first.
RANKINGS = {
    "most_liquid": ("Most liquid first", "liquidity", -1),
    "strongest_trend": ("Strongest trend first", "trend_pct", -1),
    "weakest_trend": ("Weakest trend first", "trend_pct", 1),
    "most_volatile": ("Most volatile first", "volatility_pct", -1),
    "least_volatile": ("Least volatile first", "volatility_pct", 1),
}
OUTCOMES = ("selected", "dropped", "no_data")
_RANGES = {"lookback": (10, 252), "pool_size": (1, 50)}


@dataclass(frozen=True)
class Criteria:
    min_price: float | None = None
    max_price: float | None = None
    min_liquidity: float | None = None
    max_liquidity: float | None = None
    min_volatility_pct: float | None = None
    max_volatility_pct: float | None = None
    min_trend_pct: float | None = None
    max_trend_pct: float | None = None
    lookback: int = 60
    rank_by: str = "most_liquid"
    pool_size: int = 10

    def __post_init__(self) -> None:
        for name, (least, most) in _RANGES.items():
            if not least <= getattr(self, name) <= most:
                raise Invalid(name, f"Use a number from {least} to {most}.")
        if self.rank_by not in RANKINGS:
            raise Invalid("rank_by", f"Use one of: {', '.join(RANKINGS)}.")
        for measure in MEASURES:
            low, high = self.bounds(measure)
            if low > high:
                raise Invalid(f"max_{measure}", "The maximum is below the minimum.")
            if high < 0 and measure != "trend_pct":
                raise Invalid(f"max_{measure}", "It cannot be negative.")

    def bounds(self, measure: str) -> tuple[float, float]:
        low, high = getattr(self, f"min_{measure}"), getattr(self, f"max_{measure}")
        return -math.inf if low is None else low, math.inf if high is None else high

    def in_words(self) -> list[tuple[str, str]]:
        limits = [
            (label, f"{word} {_spelt(measure, bound)}")
            for measure, label in MEASURES.items()
            for word, bound in zip(("At least", "At most"), self.bounds(measure), strict=True)
            if math.isfinite(bound)
        ]
        return [
            *limits,
            ("Measured over", f"{self.lookback} trading days"),
            ("Ranking", RANKINGS[self.rank_by][0]),
            ("Pool", f"At most {self.pool_size}"),
        ]


def judge(rows: list[dict[str, Any]], criteria: Criteria) -> list[dict[str, Any]]:
    """Gives the rows an outcome, a reason and a rank. The pool comes first."""
    _, key, sign = RANKINGS[criteria.rank_by]
    measured = [row for row in rows if row["price"] is not None]
    passed: list[dict[str, Any]] = []
    failed = []
    for row in sorted(measured, key=lambda row: (sign * row[key], row["symbol"])):
        if reason := " ".join(_breaches(row, criteria)):
            failed.append({**row, "outcome": "dropped", "reason": reason})
        elif (rank := len(passed) + 1) <= criteria.pool_size:
            passed.append({**row, "outcome": "selected", "rank": rank})
        else:
            reason = f"It passed, but ranks {rank} for a pool of {criteria.pool_size}."
            passed.append({**row, "outcome": "dropped", "rank": rank, "reason": reason})
    unmeasured = [{**row, "outcome": "no_data"} for row in rows if row["price"] is None]
    return [*passed, *failed, *unmeasured]


def _breaches(row: dict[str, Any], criteria: Criteria) -> list[str]:
    found = []
    for measure, label in MEASURES.items():
        value, (low, high) = row[measure], criteria.bounds(measure)
        if not low <= value <= high:
            side, bound = ("below", low) if value < low else ("above", high)
            found.append(f"{label} {_spelt(measure, value)} is {side} {_spelt(measure, bound)}.")
    return found


def _spelt(measure: str, value: float) -> str:
    text = f"{value:,.0f}" if abs(value) >= 10_000 else f"{value:,.5g}"
    return f"{text}%" if measure.endswith("_pct") else text
