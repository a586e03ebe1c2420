"""Robust, inconclusive or overfit, and why."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from backtests.engine.glossary import UNDEFINED, percent

CONFIDENCE = 0.95
LEAST_TRADES = 10
_MOST_PBO = 0.5
# Among trials that are all good, the winner is often only average, and no harm is done.
_HARMLESS_LOSS = 0.1
_SUMMARIES = {
    "robust": "The result held on data that its parameters were not chosen on, and luck is an "
    "unlikely cause. That is no promise of profit.",
    "overfit": "The best trial looks good because it was chosen on the same data. Choosing that "
    "way did not carry over to other data.",
    "inconclusive": "The evidence does not show an edge. Do not rely on the best trial's figures.",
}


class Reason(NamedTuple):
    check: str
    passed: bool
    text: str


def judge(report: dict[str, Any]) -> dict[str, Any]:
    reasons = sorted(_reasons(report), key=lambda each: each.passed)
    failed = {each.check for each in reasons if not each.passed}
    looks_good = report["counted_trials"] > 1 and (report["best"]["metrics"]["sharpe"] or 0) > 0
    has_lost = "trades" not in failed and (report["walk_forward"]["metrics"]["sharpe"] or 0) <= 0
    if not failed:
        verdict = "robust"
    elif looks_good and (has_lost or "pbo" in failed):
        verdict = "overfit"
    else:
        verdict = "inconclusive"
    return {
        "verdict": verdict,
        "summary": _SUMMARIES[verdict],
        "reasons": [each._asdict() for each in reasons],
    }


def ratio(value: float | None) -> str:
    return UNDEFINED if value is None else f"{value:.2f}"


def chance(value: float | None) -> str:
    """Rounded down, so that it never seems to reach a threshold that it missed."""
    return UNDEFINED if value is None else f"{min(int(value * 1_000), 999) / 10:g}%"


def _reasons(report: dict[str, Any]) -> Iterator[Reason]:
    forward, needed = report["walk_forward"], f"and {CONFIDENCE:.0%} is needed."
    unseen, held = forward["metrics"], forward["buy_and_hold"]["sharpe"]
    yield Reason(
        "walk_forward",
        (forward["probabilistic_sharpe"] or 0) >= CONFIDENCE,
        f"On unseen data the Sharpe ratio was {ratio(unseen['sharpe'])}. The confidence that it "
        f"is above zero is {chance(forward['probabilistic_sharpe'])}, {needed}",
    )
    counted = report["counted_trials"]
    yield Reason(
        "deflated_sharpe",
        (report["deflated_sharpe"] or 0) >= CONFIDENCE,
        f"Luck alone would give the best of {counted:,} trial{'s' * (counted != 1)} a Sharpe ratio "
        f"of {ratio(report['luckiest_sharpe'])}. The confidence that "
        f"{ratio(report['best']['metrics']['sharpe'])} is better is "
        f"{chance(report['deflated_sharpe'])}, {needed}",
    )
    if report["pbo"] is not None:
        yield Reason(
            "pbo",
            report["pbo"] <= _MOST_PBO or report["probability_of_loss"] <= _HARMLESS_LOSS,
            f"The winner on one half of the data fell below the median on the other in "
            f"{report['pbo']:.0%} of the splits, and earned less than the risk-free rate in "
            f"{report['probability_of_loss']:.0%}.",
        )
    yield Reason(
        "trades",
        unseen["trade_count"] >= LEAST_TRADES,
        f"Trades on unseen data: {unseen['trade_count']:,}, and {LEAST_TRADES} are needed.",
    )
    [doubled] = (each["total_return"] for each in report["costs"] if each["multiple"] == 2)
    yield Reason("costs", doubled > 0, f"At twice the costs, it returned {percent(doubled)} there.")
    yield Reason(
        "buy_and_hold",
        unseen["sharpe"] is not None and unseen["sharpe"] > max(held or 0, 0),
        f"Simply holding had a Sharpe ratio of {ratio(held)} there, against its "
        f"{ratio(unseen['sharpe'])}. It must beat both that and zero.",
    )
    if left_out := report["left_out_trials"]:
        yield Reason(
            "unseen",
            False,
            f"An earlier search of this code saw the test bars and was not robust. Leaving out "
            f"{left_out:,} of its trials hides that choice. Include them, or test on later data.",
        )
    if not report["repeatable"]:
        cause = "The agent is non-deterministic, or keeps what it saw in earlier trials."
        yield Reason("repeatable", False, f"Run again, the best trial traded differently. {cause}")
