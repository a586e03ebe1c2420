from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from typing import Any

from accounts.access import Actor, Permission
from accounts.errors import Invalid
from agents.checks import checked_terms
from backtests.engine.report import plain_trades
from backtests.engine.window import between
from backtests.executors.playing import play_executor
from brokers.core.money import to_decimal
from brokers.core.terms import Terms
from market.core.series import Series
from market.core.times import iso_time
from market.models import Dataset
from risk.core.executors.configs import BadConfig, Config
from risk.core.executors.kinds import logic_of, parse_config
from risk.executors.actions import faults_as_invalid

MOST_BARS = 20_000
_MOST_POINTS = 500


@dataclass(frozen=True)
class ExecutorTrial:
    """All that it needs has been read and checked. Nothing of it is stored."""

    kind: str
    config: Config
    dataset: Dataset
    series: Series
    terms: Terms

    def run(self) -> dict[str, Any]:
        result, ending = play_executor(self.kind, self.config, self.series, self.terms)
        last = len(result.times) - 1
        shown = sorted({*range(0, last, last // _MOST_POINTS + 1), last})
        return {
            "bars": result.bars,
            "ending": ending,
            "synthetic": self.dataset.synthetic,
            "settings": self.terms.to_json(),
            "metrics": result.metrics,
            "warnings": [*self.dataset.warnings, *result.warnings],
            "trades": list(plain_trades(result)),
            "equity": [[iso_time(result.times.item(n)), result.equity.item(n)] for n in shown],
        }


def prepare_trial(
    actor: Actor,
    kind: str,
    config: Mapping[str, Any],
    dataset: object,
    start: date | None = None,
    end: date | None = None,
    settings: Mapping[str, Any] | None = None,
) -> ExecutorTrial:
    """The symbol is the dataset's. The capital is, by default, the executor's commitment."""
    found: Dataset = Dataset.objects.fetch(actor.workspace_id, dataset)
    actor.require(Permission.TRADE)
    series = between(found.load(), start, end)
    if not 2 <= len(series) <= MOST_BARS:
        cause = f"{found} has {len(series):,} bars then. Choose days with 2 to {MOST_BARS:,}."
        raise Invalid("start", cause)
    with faults_as_invalid():
        plan = parse_config(kind, {**config, "symbol": found.symbol})
        if not plan.opens:
            raise BadConfig({"action": "A backtest starts flat, so choose buy or short"})
        logic_of(kind, plan).check(to_decimal(series.close.item(0)))
    chosen = {name: value for name, value in (settings or {}).items() if value is not None}
    terms = checked_terms({"capital": float(plan.commitment), **chosen})
    if terms.fill == "close":
        raise Invalid("fill", "An executor's orders fill from the next open.")
    if terms.capital < plan.commitment:
        raise Invalid("capital", f"The executor commits {plan.commitment:,.2f}. Give that much.")
    return ExecutorTrial(kind, plan, found, series, terms)
