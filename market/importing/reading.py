"""The importer's entry point. It imports its stages late, because they need pandas."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from copy import deepcopy
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, BinaryIO

from market.core.series import Series
from market.importing.corrections import Corrections
from market.importing.errors import PriceFileError, in_rows, shortened
from market.importing.report import Outline, Report

if TYPE_CHECKING:
    from market.importing.bars import Bars

_FOLDERS_AND_ENDINGS = re.compile(r"^.*[/\\]|(\.[a-z]\w*)?(\.gz|\.zip)*$", re.IGNORECASE)


@dataclass(frozen=True)
class Reading:
    series: list[Series]
    warnings: list[str]
    # {"kind", "title", "count", "cases"} for each kind of finding.
    report: list[dict[str, Any]]
    outline: Outline


@dataclass(frozen=True)
class ParsedFile:
    """Each symbol's bars, not yet checked, so that one symbol's faults need not stop another."""

    bars: dict[str, "Bars"]
    report: Report
    outline: Outline
    corrections: Corrections

    def check(self, *symbols: str) -> Reading:
        """Once for each symbol, since it changes the bars in place. Raises `PriceFileError`."""
        from market.importing.checks import check_series

        report = deepcopy(self.report)
        with _worded_for(self.outline):
            series = check_series([self.bars[name] for name in symbols], self.corrections, report)
        reword = str if self.outline.has_lines else in_rows
        warnings = [reword(warning) for warning in report.warnings]
        return Reading(series, warnings, report.to_json(reword), self.outline)


def read_prices(
    file: BinaryIO, *, symbol: str = "", name: str = "", **corrections: str | None
) -> Reading:
    """Read a seekable file from its start, and leave it open. Raises `PriceFileError`.

    Where the file names no symbol, `symbol` serves, or else the file's `name`.
    """
    parsed = parse_prices(file, Corrections(**corrections), Outline(), symbol=symbol, name=name)
    return parsed.check(*parsed.bars)


def parse_prices(
    file: BinaryIO, corrections: Corrections, outline: Outline, *, symbol: str, name: str
) -> ParsedFile:
    from market.importing.bars import read_bars
    from market.importing.delimited import DelimitedTable
    from market.importing.formats import open_source

    report = Report()
    with _worded_for(outline), ExitStack() as stack:
        source = open_source(file, corrections, outline, report.warnings, stack)
        table = DelimitedTable(source, corrections, outline)
        symbol = symbol or source.symbol or stem_of(outline.member or name)[:40]
        all_bars = read_bars(table, symbol, corrections, outline, report)
    return ParsedFile({bars.symbol: bars for bars in all_bars}, report, outline, corrections)


def stem_of(name: str) -> str:
    return shortened(_FOLDERS_AND_ENDINGS.sub("", name)) or "prices"


@contextmanager
def _worded_for(outline: Outline) -> Iterator[None]:
    try:
        yield
    except PriceFileError as error:
        if not outline.has_lines:
            error.args = (in_rows(str(error)),)
        raise
