"""The `inspect` command: shows how a price file is read."""

import argparse
import json
from pathlib import Path
from typing import Any

from config.commands.price_files import add_reading_options, read_price_file
from market.core.series import PRICE_COLUMNS, Series
from market.importing.errors import counted


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="tradehelm inspect", description="Show how a price file is read."
    )
    parser.add_argument("prices", metavar="PRICES", type=Path, help="a CSV file, plain or gzip")
    parser.add_argument("--json", action="store_true", help="print only JSON")
    add_reading_options(parser)
    options = parser.parse_args(argv)

    reading = read_price_file(options.prices, options)
    summaries = [_summary(series) for series in reading.series]
    if options.json:
        print(json.dumps({"series": summaries, "warnings": reading.warnings}, indent=2))
    else:
        warnings = [f"Warning: {warning}" for warning in reading.warnings]
        print("\n\n".join([*map(_as_text, summaries), *warnings]))
    return 0


def _summary(series: Series) -> dict[str, Any]:
    return {
        "symbol": series.symbol,
        "bars": len(series),
        "interval": series.interval,
        "first": series.bar(0),
        "last": series.bar(-1),
    }


def _as_text(summary: dict[str, Any]) -> str:
    title = f"{summary['symbol']}: {counted(summary['bars'], 'bar')}"
    if summary["interval"]:
        title += f" of {summary['interval']}"
    rows = [["", "time", *PRICE_COLUMNS]]
    for end in ("first", "last"):
        bar = summary[end]
        numbers = (str(bar[name]).removesuffix(".0") for name in PRICE_COLUMNS)
        rows.append([end, bar["timestamp"], *numbers])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join([title, *("  ".join(map(str.rjust, row, widths)) for row in rows)])
