"""Turns a table's cells into each symbol's bars, still in the file's order."""

from dataclasses import dataclass
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from market.core.series import PRICE_COLUMNS
from market.core.times import MICROSECONDS_PER_DAY
from market.importing import limits
from market.importing.corrections import Corrections
from market.importing.dates import DateReader
from market.importing.delimited import DelimitedTable
from market.importing.errors import PriceFileError, counted, quoted, too_many_rows
from market.importing.headings import PRICES
from market.importing.notes import blank_notes
from market.importing.numbers import (
    NumberReader,
    doubts_of_suffixes,
    refuse_32nds,
    refuse_points_that_group,
)
from market.importing.report import Finding, Outline, Report
from market.importing.symbols import SymbolReader, check_symbol
from market.importing.time_cells import TimeJoiner
from market.importing.zones import find_zone, to_utc


@dataclass
class Bars:
    """Unchecked bars. `columns` has "line", "time", the four prices and "volume"."""

    symbol: str
    columns: dict[str, NDArray[Any]]

    def keep(self, rows: NDArray[Any] | slice) -> None:
        # One column at a time, so that a large file is never held twice.
        for name, column in self.columns.items():
            self.columns[name] = np.ascontiguousarray(column[rows])


def read_bars(
    table: DelimitedTable, symbol: str, corrections: Corrections, outline: Outline, report: Report
) -> list[Bars]:
    layout, warnings = table.layout, report.warnings
    zone = find_zone(corrections.timezone) if corrections.timezone else None
    warnings.extend(layout.columns.warnings)
    positions = layout.columns.positions
    dates = DateReader([row[positions["time"]] for row in layout.sample], corrections)
    symbols = SymbolReader()
    numbers = _number_reader(table, corrections.decimal_mark, warnings)
    outline.decimal = {".": "point", ",": "comma", None: ""}[numbers.decimal_mark]
    columns = _read_blocks(table, numbers, dates, symbols, report)
    if (divisor := layout.columns.price_divisor) != 1:
        columns |= {role: columns[role] / divisor for role in PRICES}
    columns["time"], has_zone = dates.finish(columns["line"], outline, warnings)
    if not has_zone.all():
        zone = zone or _named_zone(table, dates, columns["time"], warnings)
    zone = _zone_for_wall_times(table, has_zone, columns["line"], zone, warnings)
    is_stated = has_zone.all() or layout.columns.times_are_utc
    outline.timezone = zone.key if zone else "stated in the file" if is_stated else "UTC, assumed"

    groups: dict[str, NDArray[np.intp] | slice]
    if "symbol" in positions or layout.columns.by_symbol:
        groups = dict(symbols.rows())
        warnings.extend(symbols.doubts())
    else:
        if symbol == table.source.symbol:
            check_symbol(symbol, 0)
        groups = {symbol: slice(None)}
    all_bars = [Bars(name, {}) for name in groups]
    while columns:
        name, column = columns.popitem()
        for bars in all_bars:
            bars.columns[name] = column[groups[bars.symbol]]
    if zone:
        for bars in all_bars:
            times, is_wall = bars.columns["time"], ~has_zone[groups[bars.symbol]]
            if is_wall.any():
                times[is_wall] = to_utc(times[is_wall], bars.columns["line"][is_wall], zone)
    return all_bars


def _number_reader(
    table: DelimitedTable, chosen_mark: str | None, warnings: list[str]
) -> NumberReader:
    """Settles the decimal mark before any number is read, from as much of the file as it takes."""
    positions, sample = table.layout.columns.positions, table.layout.sample
    roles = [role for role in PRICE_COLUMNS if role in positions]
    numbers = NumberReader(chosen_mark)
    cells = [row[positions[role]] for row in sample for role in roles]
    prices = [row[positions[role]] for row in sample for role in PRICES]
    if not chosen_mark:
        refuse_32nds(prices)
    percentages = (cell[:-1] for row in sample for cell in row if cell.endswith("%"))
    if numbers.settle(cells) or numbers.settle(percentages):
        warnings.extend(doubts_of_suffixes(cells, numbers.decimal_mark))
        return numbers
    has_points, has_commas = (any(mark in cell for cell in cells) for mark in ".,")
    if table.points_are_decimal and has_points:
        numbers.take_points_as_decimal()
        if table.points_are_assumed:
            refuse_points_that_group(prices)
            example = next(cell for cell in cells if "." in cell)
            warnings.append(
                f"The point in numbers such as {quoted(example)} was read as a decimal point. "
                "If it separates thousands, set the decimal mark to comma."
            )
        return numbers
    for block in table.blocks():
        columns = [each for role, each in block.cells(None).items() if role in roles]
        texts = [str(cell) for each in columns if each.dtype.kind == "O" for cell in each.tolist()]
        if numbers.settle(dict.fromkeys(texts)):
            return numbers
        has_commas = has_commas or any("," in text for text in texts)
    if table.points_are_decimal and not has_commas:
        numbers.take_points_as_decimal()
    return numbers


def _read_blocks(
    table: DelimitedTable,
    numbers: NumberReader,
    dates: DateReader,
    symbols: SymbolReader,
    report: Report,
) -> dict[str, NDArray[Any]]:
    positions = table.layout.columns.positions
    roles = [role for role in PRICE_COLUMNS if role in positions]
    joiner = TimeJoiner(table.layout, report.warnings)
    blocks: dict[str, list[NDArray[Any]]] = {name: [] for name in ("line", *roles)}
    count, dropped = 0, report.findings["dropped"]
    for block in table.blocks():
        cells = block.cells(numbers.decimal_mark)
        blank_notes(cells, block.lines)
        values = numbers.read({role: cells[role] for role in roles}, block.lines)
        priced = ~np.logical_and.reduce([np.isnan(values[role]) for role in PRICES])
        if not priced.all():
            _note_dropped(dropped, ~priced, cells, block.lines)
        if not priced.any():
            continue
        rows = slice(None) if priced.all() else priced
        lines = block.lines[rows]
        count += len(lines)
        if count > limits.MAX_BARS:
            raise too_many_rows()
        dates.add(joiner.joined(cells)[rows], lines)
        if "symbol" in cells:
            symbols.add(cells["symbol"][rows], lines)
        blocks["line"].append(lines)
        for role in roles:
            blocks[role].append(values[role][rows])
    if not count:
        raise PriceFileError("The file has a header but no prices. Export the prices again.")
    if dropped.count:
        report.warnings.append(
            f"Left out {counted(dropped.count, 'row')} without prices, "
            f"starting with {dropped.first}."
        )
    return {"volume": np.zeros(count)} | {
        name: np.concatenate(blocks.pop(name)) for name in list(blocks)
    }


def _note_dropped(
    dropped: Finding,
    unpriced: NDArray[np.bool_],
    cells: dict[str, NDArray[Any]],
    lines: NDArray[np.int32],
) -> None:
    def describe(row: int) -> str:
        label = quoted(cells["time"][row].decode(errors="replace"))
        symbol = cells["symbol"][row] if "symbol" in cells else ""
        return f"{label}{f' for {quoted(symbol)}' if symbol else ''} on line {lines[row]}"

    dropped.add(unpriced & (np.strings.strip(cells["time"]) != b""), describe)


def _named_zone(
    table: DelimitedTable, dates: DateReader, times: NDArray[np.int64], warnings: list[str]
) -> ZoneInfo | None:
    """The zone that the file names in words. An abbreviation such as IST can mean several."""
    name = table.source.timezone if (times % MICROSECONDS_PER_DAY).any() else None
    for written, (line, cell) in dates.zone_names.items():
        name = written
        if "/" not in written or len(dates.zone_names) > 1:
            raise PriceFileError(
                f"Line {line}: {quoted(cell)} does not say for certain what its offset is. "
                "Set the time zone, to a name such as America/New_York.",
                "timezone",
            )
    if not name or name == "UTC":
        return None
    zone = find_zone(name)
    warnings.append(f"The times were read in {zone.key}, which the file names.")
    return zone


def _zone_for_wall_times(
    table: DelimitedTable,
    has_zone: NDArray[np.bool_],
    lines: NDArray[np.int32],
    zone: ZoneInfo | None,
    warnings: list[str],
) -> ZoneInfo | None:
    """None means that the times are in UTC already."""
    columns = table.layout.columns
    if has_zone.all() or columns.times_are_utc:
        if zone and zone.key != "UTC":
            warnings.append(f"The file states its own time zone, so {zone.key} was not applied.")
        return None
    if zone is None and has_zone.any():
        raise PriceFileError(
            f"Line {lines[has_zone.argmin()]} has a time without a zone, but the time on line "
            f"{lines[has_zone.argmax()]} has one. Set the time zone, or write every time alike.",
            "timezone",
        )
    if zone is None and columns.zone_heading:
        raise PriceFileError(
            f"The heading {quoted(columns.zone_heading)} suggests that the times are not in UTC. "
            "Set the time zone, to a name such as America/New_York or UTC.",
            "timezone",
        )
    return zone
