"""The `inspect` command: shows how a price file is read."""

import argparse
import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from config.commands.price_files import add_reading_options, read_price_file
from config.errors import CommandFailed
from market.core.series import PRICE_COLUMNS, Series
from market.importing.errors import counted, listed


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="tradehelm inspect", description="Show how a price file is read."
    )
    parser.add_argument("prices", metavar="PRICES", type=Path, help="a price file")
    parser.add_argument("--symbol", default="", help="its symbol, or the one to show of several")
    parser.add_argument("--json", action="store_true", help="print only JSON")
    add_reading_options(parser)
    options = parser.parse_args(argv)

    reading = read_price_file(options.prices, options, options.symbol)
    summaries = [_summary(series) for series in _chosen(reading.series, options.symbol)]
    if options.json:
        told = {"warnings": reading.warnings, "report": reading.report}
        print(
            json.dumps({"series": summaries, **told, "read_as": asdict(reading.outline)}, indent=2)
        )
    else:
        facts = "\n".join(f"{label}: {value}" for label, value in reading.outline.facts().items())
        findings = map(_finding_as_text, reading.report)
        warnings = [f"Warning: {warning}" for warning in reading.warnings]
        print("\n\n".join([*map(_as_text, summaries), facts, *findings, *warnings]))
    return 0


def _chosen(found: list[Series], symbol: str) -> list[Series]:
    if not symbol:
        return found
    if len(found) == 1:
        return [replace(found[0], symbol=symbol)]
    if chosen := [series for series in found if series.symbol == symbol]:
        return chosen
    raise CommandFailed(f"The file has no {symbol}, only {listed([s.symbol for s in found])}.")


def _finding_as_text(finding: dict[str, Any]) -> str:
    return "\n  ".join([f"{finding['title']}: {finding['count']:,}", *finding["cases"][:10]])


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
