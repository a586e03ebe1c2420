"""`backtest`: run an agent on price files, in the sandbox, with no server."""

import argparse
import json
import sys
import tokenize
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Any

from agents.library.files import library_beside
from agents.parameters import resolve
from agents.sandbox.errors import AgentError, SandboxUnavailable
from backtests.engine.glossary import described
from backtests.engine.report import result_json
from backtests.engine.run import Result, run_backtest
from backtests.engine.window import between
from brokers.core.terms import SETTING_NAMES, InvalidSetting, Terms
from config.commands.price_files import add_reading_options, read_price_file
from config.errors import CommandFailed
from market.core.series import Series
from market.samples import SAMPLES

_SETTING_HELP = {
    "capital": "starting cash",
    "fee": "fraction of each fill's notional",
    "slippage_bps": "basis points against each market fill",
    "sizing": "percent, or signal to use an entry's quantity",
    "size": "fraction of the available capital in each entry",
    "max_positions": "how many positions may be open (default: one for each symbol)",
    "fill": "next_open, or close to fill at the signal bar's close",
    "risk_free": "yearly rate for the Sharpe and Sortino ratios",
    "quantity_step": "round quantities down to a multiple of this",
    "commission_per_share": "amount for each unit of a fill, beside the fee",
    "min_commission": "the least that a fill costs",
    "spread_bps": "basis points from bid to ask, of which each fill pays half",
    "borrow_rate": "yearly rate on the value of a short",
    "funding_rate": "yearly rate on a position's value, which longs pay and shorts receive",
    "max_volume_share": "the fraction of a bar's volume that may be traded",
}
_OUTPUT_LINES_BEFORE_FAILURE = 20


def main(argv: list[str]) -> int:
    options = _parser().parse_args(argv)
    terms = _terms(options)
    code = _read_code(options.agent)
    all_series, warnings = _read_prices(options)
    try:
        options.param = resolve(code, dict(options.param))
        library = library_beside(options.agent, code)
        result = run_backtest(
            code, all_series, terms, dict(options.param), sealed=options.sealed, library=library
        )
    except SandboxUnavailable as error:
        raise CommandFailed(str(error)) from error
    except AgentError as error:
        raise CommandFailed(_failure(options.agent, error)) from error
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
    parser = argparse.ArgumentParser(prog="backtest", description=__doc__, allow_abbrev=False)
    parser.add_argument("agent", type=Path, metavar="AGENT.py")
    parser.add_argument("prices", type=Path, nargs="+", metavar="PRICES")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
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
    for end, meaning in (("start", "first"), ("end", "last")):
        parser.add_argument(f"--{end}", type=day, metavar="YYYY-MM-DD", help=f"the {meaning} day")
    for name, default in Terms().to_json().items():
        suffix = "" if default is None else f" (default: {default})"
        parser.add_argument(_flag(name), metavar="VALUE", help=_SETTING_HELP[name] + suffix)
    add_reading_options(parser)
    return parser


def day(text: str) -> date:
    return date.fromisoformat(text)


def _flag(setting: str) -> str:
    return "--" + setting.replace("_", "-")


def _parameter(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not name or not equals:
        raise argparse.ArgumentTypeError(f"write NAME=VALUE, such as period=20, not {text!r}")
    try:
        return name, json.loads({"True": "true", "False": "false"}.get(value, value))
    except ValueError:
        pass
    try:
        return name, float(value) if "." in value else value
    except ValueError:
        return name, value


def _terms(options: argparse.Namespace) -> Terms:
    try:
        return Terms.parse({name: getattr(options, name) for name in SETTING_NAMES})
    except InvalidSetting as error:
        raise CommandFailed(f"{_flag(error.name)} {error.cause}.") from error


def _read_code(path: Path) -> str:
    try:
        with tokenize.open(path) as file:
            return file.read()
    except OSError as error:
        raise CommandFailed(f"Cannot read {path}: {error.strerror}") from error
    except (SyntaxError, UnicodeError) as error:
        raise CommandFailed(f"Cannot read {path}: save it as UTF-8 text.") from error


def _read_prices(options: argparse.Namespace) -> tuple[list[Series], list[str]]:
    by_symbol: dict[str, Series] = {}
    warnings = []
    for path in options.prices:
        reading = read_price_file(path, options)
        warnings += [f"{path.name}: {warning}" for warning in reading.warnings]
        if any(s.synthetic and s.path == path.resolve() for s in SAMPLES.values()):
            warnings.append(f"{path.name}: These prices are synthetic, not market history.")
        for whole in reading.series:
            if whole.symbol in by_symbol:
                raise CommandFailed(
                    f"{path}: {whole.symbol} is given twice. Give each symbol once."
                )
            by_symbol[whole.symbol] = between(whole, options.start, options.end)
            if not len(by_symbol[whole.symbol]):
                raise CommandFailed(f"{path}: {whole.symbol} has no bars from --start to --end.")
    return list(by_symbol.values()), warnings


def _failure(path: Path, error: AgentError) -> str:
    # The user's own lines, without the heading that would make them look like a crash of ours.
    lines = [line for line in error.trace.splitlines() if line.startswith("  ")]
    trace = "\n".join(lines).replace('File "agent.py"', f'File "{path}"')
    printed = "\n".join(
        line[:200] for line in error.output.splitlines()[-_OUTPUT_LINES_BEFORE_FAILURE:]
    )
    parts = (f"{path}: {error.message}", trace, printed and f"Its last output:\n{printed}")
    return "\n".join(part for part in parts if part)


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
