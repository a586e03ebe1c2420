"""`optimize`: search an agent's parameters and validate the result, with no server."""

import argparse
import json
import os
import sys
import textwrap
from itertools import count
from typing import Any

from agents.library.files import library_beside
from agents.parameters import declared
from agents.sandbox.errors import AgentError, SandboxUnavailable
from backtests.engine.glossary import percent
from backtests.engine.validation.local import optimise
from backtests.engine.validation.plan import METHODS, BadPlan, Plan, suggested
from backtests.engine.validation.search import point_at
from backtests.engine.validation.study import Study
from backtests.engine.validation.verdict import ratio
from config.commands import agent_files
from config.errors import CommandFailed

_CHOICES = {
    "trials": (int, "how many a random or Optuna search makes"),
    "folds": (int, "walk-forward tests"),
    "train_share": (float, "the first training window, as a fraction of the data"),
    "embargo": (float, "the gap between training and test, as a fraction of the data"),
    "warmup_bars": (int, "fed before each test, with their signals dropped"),
    "seed": (int, "for the search and the bootstrap"),
}
_MOST_WORKERS = 64


def main(argv: list[str]) -> int:
    options = _parser().parse_args(argv)
    terms, code = agent_files.terms_of(options), agent_files.read_code(options.agent)
    all_series, warnings = agent_files.read_prices(options)
    if not 1 <= options.workers <= _MOST_WORKERS:
        raise CommandFailed(f"--workers: Choose from 1 to {_MOST_WORKERS}.")
    try:
        choices = {name: getattr(options, name) for name in ("method", "anchored", *_CHOICES)}
        plan = Plan.parse(code, _space(options, code), **choices)
        study = Study(code, all_series, terms, {}, plan, library_beside(options.agent, code))
        done, total = count(1), plan.trial_count + plan.folds
        report, trials = optimise(study, options.workers, lambda: _show(next(done), total))
    except BadPlan as error:
        flag = agent_files.flag("param" if error.name == "space" else error.name)
        raise CommandFailed(f"{flag}: {error}") from error
    except SandboxUnavailable as error:
        raise CommandFailed(str(error)) from error
    except AgentError as error:
        raise CommandFailed(agent_files.failure(options.agent, error)) from error
    report["warnings"][:0] = warnings
    report["results"] = [
        {"params": point_at(plan, each.place), "metrics": each.metrics, "error": each.error or None}
        for each in trials
    ]
    print(json.dumps(report, allow_nan=False) if options.json else _summary(report))
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = agent_files.parser_for("optimize", __doc__)
    parser.add_argument(
        "--param",
        action="extend",
        nargs="+",
        default=[],
        metavar="NAME=FIRST:LAST:STEP",
        help="or NAME=A,B,C, or one value, or a bare NAME for a range from its declaration",
    )
    parser.add_argument("--method", choices=METHODS, help=f"(default: {Plan.method})")
    parser.add_argument("--anchored", action="store_true", help="train on all earlier data")
    for name, (kind, meaning) in _CHOICES.items():
        meaning += f" (default: {getattr(Plan, name)})"
        parser.add_argument(agent_files.flag(name), type=kind, metavar="N", help=meaning)
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    parser.add_argument(
        "--workers", type=int, default=min(cores, 8), metavar="N", help="trials at once"
    )
    return parser


def _space(options: argparse.Namespace, code: str) -> dict[str, str]:
    pairs = [each.partition("=")[::2] for each in options.param]
    if not pairs:
        ranges = {name: suggested(each) for name, each in declared(code).items()}
        name, text = next(((n, t) for n, t in ranges.items() if t), ("period", "5:50:5"))
        raise BadPlan("space", f"Name a parameter to search, such as --param {name}={text}")
    if len(dict(pairs)) < len(pairs):
        raise BadPlan("space", "Give each parameter once.")
    return dict(pairs)


def _show(done: int, total: int) -> None:
    if sys.stderr.isatty():
        print(f"\r{done:,} of {total:,} runs", end="\n" * (done == total), file=sys.stderr)


def _summary(report: dict[str, Any]) -> str:
    def wrapped(mark: str, text: str) -> str:
        return textwrap.fill(text, 80, initial_indent=mark, subsequent_indent=" " * len(mark))

    forward, best, ranges = report["walk_forward"], report["best"], report["bootstrap"]
    rows = {
        "Best, in sample": best["metrics"],
        "Walk-forward": forward["metrics"],
        "Buy and hold": forward["buy_and_hold"],
    }
    lines = [f"Verdict: {report['verdict']}", wrapped("", report["summary"]), ""]
    lines += [wrapped("  ok  " if r["passed"] else "  no  ", r["text"]) for r in report["reasons"]]
    lines += ["", f"Best of {report['trials']:,}: {json.dumps(best['params'])}", ""]
    lines += [f"  {'':<18}{'Return':>14}{'Sharpe':>10}{'Drawdown':>12}"]
    lines += [
        f"  {name:<18}{percent(row['total_return']):>14}{ratio(row['sharpe']):>10}"
        f"{percent(row['max_drawdown']):>12}"
        for name, row in rows.items()
    ]
    gain, fall = (f"{percent(r['low'])} to {percent(r['high'])}" for r in ranges.values())
    told = f"In 9 of 10 resamplings, the walk-forward returns {gain}, with a drawdown of {fall}."
    lines += ["", wrapped("", told), *(f"\nWarning: {each}" for each in report["warnings"])]
    return "\n".join(lines)
