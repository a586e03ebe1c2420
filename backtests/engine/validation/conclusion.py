"""From finished pieces to the report that the command, REST and the pages share."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from agents.parameters import resolve
from agents.sandbox.errors import AgentError
from backtests.engine.metrics import Floats
from backtests.engine.run import Result, run_backtest
from backtests.engine.validation import statistics
from backtests.engine.validation.bootstrap import bootstrap
from backtests.engine.validation.periods import unpacked
from backtests.engine.validation.search import point_at
from backtests.engine.validation.study import CheckIn, Piece, Study
from backtests.engine.validation.unseen import COST_MULTIPLES, has_costs
from backtests.engine.validation.verdict import judge
from market.core.times import iso_time

_CURVE_POINTS = 500


class History(NamedTuple):
    """What has been tried on this data."""

    trials: int = 0
    # Of earlier searches that saw the test bars and were not robust, and not of this one.
    left_out: int = 0


def conclude(
    study: Study,
    pieces: Sequence[Piece],
    history: History = History(),  # noqa: B008
    check_in: CheckIn = lambda: None,
) -> dict[str, Any]:
    """Raises AgentError."""
    trials = [each for each in pieces if each.fold is None]
    tests = [each for each in pieces if each.fold is not None]
    ran, periods = [each for each in trials if not each.error], study.periods
    if not ran:
        raise AgentError(f"Every trial failed. The first: {trials[0].error}")
    if failed := next((each for each in tests if each.error), None):
        raise AgentError(f"The walk-forward failed. {failed.error}")
    best = max(ran, key=lambda each: _or_worst(each.metrics["sharpe"]))
    job, counted = study.job(best.place), max(history.trials, len(trials))
    again = run_backtest(
        *(job.code, study.all_series, job.terms, job.params),
        library=job.library,
        on_progress=lambda _: check_in(),
    )
    excess, unseen = study.excess([best])[0], np.concatenate([unpacked(t.returns) for t in tests])
    every = study.excess(ran)
    overfit, alike = statistics.overfitting(every), statistics.mean_correlation(every, counted)
    growths = np.prod([each.metrics["growth"] for each in tests], axis=0)
    report = {
        "trials": len(trials),
        "failed_trials": len(trials) - len(ran),
        "counted_trials": counted,
        "left_out_trials": history.left_out,
        "best": {"params": resolve(job.code, job.params), "metrics": again.metrics},
        "walk_forward": _walk_forward(study, ran, tests, unseen),
        "probabilistic_sharpe": statistics.probabilistic_sharpe(excess),
        "deflated_sharpe": statistics.deflated_sharpe(excess, counted, alike),
        "luckiest_sharpe": periods.annual(statistics.luckiest_sharpe(counted, len(periods), alike)),
        "pbo": overfit and overfit.below_median,
        "probability_of_loss": overfit and overfit.lost,
        "bootstrap": bootstrap(unseen, seed=study.plan.seed),
        "costs": [
            {"multiple": multiple, "total_return": float(growth) - 1}
            for multiple, growth in zip(COST_MULTIPLES, growths, strict=True)
        ],
        "repeatable": _is_repeated(best, again),
        "warnings": [*_warnings(study, trials, best), *again.warnings],
    }
    return report | judge(report)


def _or_worst(sharpe: float | None) -> float:
    return -math.inf if sharpe is None else sharpe


def _is_repeated(best: Piece, again: Result) -> bool:
    """Trials share a sandbox, where one could have left its bars for the next."""
    return again.repeatable and best.metrics["total_return"] == again.metrics["total_return"]


def _walk_forward(
    study: Study, ran: Sequence[Piece], tests: Sequence[Piece], unseen: Floats
) -> dict[str, Any]:
    periods, times, edges = study.periods, study.feed.times, study.periods.edges
    trial_at = {tuple(each.place): each for each in ran}

    def dates(span: range) -> dict[str, str]:
        first, last = times.item(edges[span.start]), times.item(edges[span.stop] - 1)
        return {"start": iso_time(first), "end": iso_time(last)}

    folds = []
    for (train, test), piece in zip(study.folds, tests, strict=True):
        trained = unpacked(trial_at[tuple(piece.place)].returns)[train.start : train.stop]
        tested = periods.figures(unpacked(piece.returns))
        folds.append(
            {
                "params": point_at(study.plan, piece.place),
                "train": dates(train) | periods.figures(trained),
                "test": dates(test) | tested | {"trade_count": piece.metrics["trade_count"]},
            }
        )
    span = range(study.folds[0].test.start, len(periods))
    held, capital = _holding(study, span), float(study.job(tests[0].place).terms.capital)
    curves = capital * np.cumprod(1 + np.array([unseen, held]), axis=1)
    shown = np.unique(np.linspace(0, len(span) - 1, _CURVE_POINTS).astype(int))
    trades = sum(each.metrics["trade_count"] for each in tests)
    return {
        "anchored": study.plan.anchored,
        "folds": folds,
        "metrics": periods.figures(unseen) | {"trade_count": trades},
        "buy_and_hold": periods.figures(held),
        "probabilistic_sharpe": statistics.probabilistic_sharpe(periods.excess(unseen)),
        "curve": [
            {
                "time": iso_time(times.item(edges[span[n] + 1] - 1)),
                "equity": curves.item(0, n),
                "buy_and_hold": curves.item(1, n),
            }
            for n in shown
        ],
    }


def _holding(study: Study, span: range) -> Floats:
    """Equal parts of every symbol, free of costs."""
    start = study.periods.edges[span.start]
    marks = [track.mark[start:] / track.mark[start] for track in study.feed.tracks.values()]
    return study.periods.returns(np.mean(marks, axis=0), 1.0, span)


def _warnings(study: Study, trials: Sequence[Piece], best: Piece) -> list[str]:
    warnings = []
    if failed := [each for each in trials if each.error]:
        first = failed[0].error.partition("\n")[0]
        warnings.append(f"{len(failed):,} of the trials failed, and are left out. One: {first}")
    for axis, (name, values) in enumerate(study.plan.axes):
        results = {_without(t.place, axis): t.returns for t in trials if not t.error}
        others = [t for t in trials if not t.error]
        if len(results) < len(others) and all(
            results[_without(t.place, axis)] == t.returns for t in others
        ):
            warnings.append(f"{name} changed no result. Does the agent read it by that name?")
        elif len(values) > 3 and best.place[axis] in (0, len(values) - 1):
            warnings.append(f"The best {name} is at an end of the values that were tried.")
    if not has_costs(study.job(best.place).terms):
        warnings.append("No costs were charged, so the result is better than a real one could be.")
    return warnings


def _without(place: Sequence[int], axis: int) -> tuple[int, ...]:
    return (*place[:axis], *place[axis + 1 :])
