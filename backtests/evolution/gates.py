"""What a candidate must show, and the words for where it fell short."""

from collections.abc import Iterator
from typing import Any

from backtests.engine.glossary import UNDEFINED, percent
from backtests.engine.validation.verdict import chance, ratio
from backtests.evolution.config import Config
from backtests.evolution.models import Candidate

Gate = tuple[str, bool, str]
_DEFAULTS = Config.checked({})


def gates_of(candidate: Candidate, current: Candidate, config: Config) -> list[dict[str, Any]]:
    """The failed ones first. The present policy has nothing to improve on."""
    gates = [*_against(candidate, current, config), *_alone(candidate.metrics, config)]
    ordered = sorted(gates, key=lambda gate: gate[1])
    return [{"gate": name, "passed": passed, "text": text} for name, passed, text in ordered]


def is_validation(metrics: dict[str, Any]) -> bool:
    """Any trader may lower the gates, or retest a winner on the bars that it was chosen on."""
    gates = _alone(metrics, _DEFAULTS)
    return all(passed for _, passed, _ in gates) and not metrics["doubted_trials"]


def _against(candidate: Candidate, current: Candidate, config: Config) -> Iterator[Gate]:
    if candidate.kind == Candidate.CURRENT:
        return
    own, other = ([fold["digest"] for fold in each.folds] for each in (candidate, current))
    if own == other:
        both = "policies" if "policy" in candidate.value else "sets of parameters"
        yield "min_sharpe_improvement", False, f"Both {both} made the same trades."
        return
    # One that never traded has no ratio, and earned no more than a ratio of zero does.
    new, old = (each.metrics["sharpe"] or 0 for each in (candidate, current))
    yield (
        "min_sharpe_improvement",
        new - old >= config.min_sharpe_improvement,
        f"The Sharpe ratio went from {ratio(old)} to {ratio(new)}, and must rise by "
        f"{config.min_sharpe_improvement:g}.",
    )


def _alone(metrics: dict[str, Any], config: Config) -> Iterator[Gate]:
    sharpe, fall, trades = metrics["sharpe"], metrics["max_drawdown"], metrics["trade_count"]
    text = f"The Sharpe ratio is {ratio(sharpe)}, and {config.min_sharpe:g} is needed."
    yield "min_sharpe", sharpe is not None and sharpe >= config.min_sharpe, text
    text = f"The drawdown is {percent(fall)}, and {percent(config.max_drawdown)} is allowed."
    yield "max_drawdown", fall <= config.max_drawdown, text
    text = f"Trades: {trades:,}, and {config.min_trades:,} are needed."
    yield "min_trades", trades >= config.min_trades, text
    if (least := config.min_win_rate) is not None:
        rate = metrics["win_rate"]
        shown = UNDEFINED if rate is None else percent(rate)
        text = f"The win rate is {shown}, and {percent(least)} is needed."
        yield "min_win_rate", (rate or 0) >= least, text
    deflated, least = metrics["deflated_sharpe"], config.min_deflated_sharpe
    text = (
        f"Over {metrics['counted_trials']:,} tries, the confidence that it is more than luck is "
        f"{chance(deflated)}, and {least * 100:g}% is needed."
    )
    yield "min_deflated_sharpe", (deflated or 0) >= least, text
