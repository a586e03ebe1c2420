"""`backtest`: run an agent on price files, in the sandbox, with no server."""

import argparse
import json
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from accounts.errors import Invalid
from accounts.limits import MAX_OBJECT_CHARACTERS
from accounts.text import checked_json_object
from agents.library.files import library_beside
from agents.parameters import resolve
from agents.sandbox.errors import AgentError, SandboxUnavailable
from backtests.engine.glossary import described
from backtests.engine.report import result_json
from backtests.engine.run import Result, run_backtest
from brokers.core.terms import Terms
from config.commands.agent_files import failure, parser_for, read_code, read_prices, terms_of
from config.errors import CommandFailed
from market.core.series import Series


def main(argv: list[str]) -> int:
    options = _parser().parse_args(argv)
    terms = terms_of(options)
    code = read_code(options.agent)
    all_series, warnings = read_prices(options)
    try:
        options.param = resolve(code, dict(options.param))
        library = library_beside(options.agent, code)
        result = run_backtest(
            code, all_series, terms, dict(options.param), sealed=options.sealed, library=library
        )
    except SandboxUnavailable as error:
        raise CommandFailed(str(error)) from error
    except AgentError as error:
        raise CommandFailed(failure(options.agent, error)) from error
    result = replace(result, warnings=[*warnings, *result.warnings])
    if options.report:
        _write_report(options, result, all_series, terms)
    if options.json:
        print(json.dumps(result_json(result), allow_nan=False))
    else:
        sys.stderr.write(result.output)
        print(_summary(result, all_series))
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = parser_for("backtest", __doc__)
    parser.add_argument("--report", type=Path, metavar="FILE.html", help="also write a page")
    parser.add_argument("--sealed", action="store_true", help="feed the agent one bar at a time")
    parser.add_argument(
        "--param",
        action="append",
        default=[],
        type=_parameter,
        metavar="NAME=VALUE",
        help='an entry of context["params"]; the value is JSON, or else text',
    )
    return parser


def _parameter(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not name or not equals:
        raise argparse.ArgumentTypeError(f"write NAME=VALUE, such as period=20, not {text!r}")
    try:
        [pair] = checked_json_object(
            "param", {name: _json_or_text(value)}, MAX_OBJECT_CHARACTERS
        ).items()
    except Invalid as refusal:
        raise argparse.ArgumentTypeError(str(refusal)) from None
    return pair


def _json_or_text(value: str) -> Any:
    try:
        return json.loads({"True": "true", "False": "false"}.get(value, value))
    except RecursionError:
        raise argparse.ArgumentTypeError("The JSON is nested too deeply.") from None
    except ValueError:
        pass
    try:
        return float(value) if "." in value else value
    except ValueError:
        return value


def _write_report(
    options: argparse.Namespace, result: Result, all_series: list[Series], terms: Terms
) -> None:
    from frontend.report import render_report

    page = render_report(options.agent.name, result, all_series, terms, dict(options.param))
    try:
        options.report.write_text(page, encoding="utf-8")
    except OSError as error:
        raise CommandFailed(f"Cannot write {options.report}: {error.strerror}") from error


def _summary(result: Result, all_series: list[Series]) -> str:
    symbols = ", ".join(series.symbol for series in all_series)
    lines = [f"{symbols}: {result.bars:,} bar{'s' * (result.bars != 1)}", ""]
    lines += [f"  {each.label:<20}{each.text:>16}" for each in described(result.metrics)]
    if len(all_series) > 1:
        lines += ["", f"  {'Symbol':<12}{'Trades':>8}{'P&L':>16}"]
        lines += [
            f"  {each['symbol']:<12}{each['trade_count']:>8,}{each['pnl']:>16,.2f}"
            for each in result.by_symbol
        ]
    return "\n".join([*lines, *(f"\nWarning: {warning}" for warning in result.warnings)])
