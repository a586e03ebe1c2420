"""What the commands that run an agent on price files share."""

import argparse
import tokenize
from datetime import date
from pathlib import Path

from agents.sandbox.errors import AgentError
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
_MOST_CHARACTERS = 2_000_000
_OUTPUT_LINES_BEFORE_FAILURE = 20


def parser_for(command: str, description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=command, description=description, allow_abbrev=False)
    parser.add_argument("agent", type=Path, metavar="AGENT.py")
    parser.add_argument("prices", type=Path, nargs="+", metavar="PRICES")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    for end, meaning in (("start", "first"), ("end", "last")):
        parser.add_argument(f"--{end}", type=day, metavar="YYYY-MM-DD", help=f"the {meaning} day")
    for name, default in Terms().to_json().items():
        suffix = "" if default is None else f" (default: {default})"
        parser.add_argument(flag(name), metavar="VALUE", help=_SETTING_HELP[name] + suffix)
    add_reading_options(parser)
    return parser


def day(text: str) -> date:
    return date.fromisoformat(text)


def flag(setting: str) -> str:
    return "--" + setting.replace("_", "-")


def terms_of(options: argparse.Namespace) -> Terms:
    try:
        return Terms.parse({name: getattr(options, name) for name in SETTING_NAMES})
    except InvalidSetting as error:
        raise CommandFailed(f"{flag(error.name)} {error.cause}.") from error


def read_code(path: Path) -> str:
    try:
        with tokenize.open(path) as file:
            code = file.read(_MOST_CHARACTERS + 1)
    except OSError as error:
        raise CommandFailed(f"Cannot read {path}: {error.strerror}") from error
    except (LookupError, SyntaxError, UnicodeError) as error:
        raise CommandFailed(f"Cannot read {path}: save it as UTF-8 text.") from error
    if len(code) > _MOST_CHARACTERS:
        raise CommandFailed(f"{path} is too long: the limit is {_MOST_CHARACTERS:,} characters.")
    return code


def read_prices(options: argparse.Namespace) -> tuple[list[Series], list[str]]:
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


def failure(path: Path, error: AgentError) -> str:
    # The user's own lines, without the heading that would make them look like a crash of ours.
    lines = [line for line in error.trace.splitlines() if line.startswith("  ")]
    trace = "\n".join(lines).replace('File "agent.py"', f'File "{path}"')
    printed = "\n".join(
        line[:200] for line in error.output.splitlines()[-_OUTPUT_LINES_BEFORE_FAILURE:]
    )
    parts = (f"{path}: {error.message}", trace, printed and f"Its last output:\n{printed}")
    return "\n".join(part for part in parts if part)
