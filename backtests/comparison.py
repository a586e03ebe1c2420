"""Finished backtests side by side: what differed, and what makes their figures unlike."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from accounts.access import Actor
from accounts.errors import Invalid
from agents.library.gathering import listed
from agents.library.pins import contents_of
from backtests.models import Backtest
from backtests.results import done_backtest, stored_breakdown
from brokers.core.terms import Terms

MAX_COMPARED = 6


class Difference(NamedTuple):
    kind: str
    name: str
    # One for each backtest, or None where it has none.
    values: list[Any]


class Comparison(NamedTuple):
    backtests: list[Backtest]
    windows: list[dict[str, str]]
    same_data: bool
    same_window: bool
    differences: list[Difference]

    @property
    def warnings(self) -> list[str]:
        warnings = []
        if not self.same_data:
            warnings.append("These backtests ran on different prices.")
        if not self.same_window:
            warnings.append("These backtests cover different periods.")
        return [
            f"{each} That alone can explain a difference in their results." for each in warnings
        ]


def compare(actor: Actor, backtest_ids: Sequence[object]) -> Comparison:
    ids = list(dict.fromkeys(map(str, backtest_ids)))
    if len(ids) > MAX_COMPARED:
        raise Invalid("with", f"Compare at most {MAX_COMPARED} backtests, not {len(ids)}.")
    backtests = [done_backtest(actor, each) for each in ids]
    windows = [
        {name: breakdown[name] for name in ("first_time", "last_time")}
        for breakdown in map(stored_breakdown, backtests)
    ]
    prices = [sorted(dataset.sha256 for dataset in each.datasets) for each in backtests]
    choices = [_choices(each) for each in backtests]
    rows = (
        Difference(kind, name, [each[kind].get(name) for each in choices])
        for kind in choices[0]
        for name in dict.fromkeys(name for each in choices for name in each[kind])
    )
    differences = [row for row in rows if not _alike(row.values)]
    return Comparison(backtests, windows, _alike(prices), _alike(windows), differences)


def _choices(backtest: Backtest) -> dict[str, dict[str, Any]]:
    persona = ("model", "decide_every", "blind") if backtest.is_persona else ()
    symbols = [each.symbol for each in backtest.datasets]
    return {
        # Parsed, so that a setting which is newer than a backtest has its default there.
        "setting": Terms.parse(backtest.settings).to_json(),
        "parameter": backtest.params,
        "limit": backtest.envelope,
        "loaded": {
            " / ".join([*each["used_by"], each["name"]]): each["version"]
            for each in listed(contents_of(backtest.library))
        },
        "run": {
            # At one timestamp, orders fill in this order.
            **({"symbols": symbols} if len(symbols) > 1 else {}),
            "goals": backtest.goals,
            "sealed": backtest.sealed,
            **{name: getattr(backtest.persona, name) for name in persona},
        },
    }


def _alike(values: Sequence[Any]) -> bool:
    """As JSON, where 1 is not true."""
    return len({json.dumps(value, sort_keys=True) for value in values}) == 1
