"""Turns a table's cells into each symbol's bars, still in the file's order."""

from dataclasses import dataclass
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from market.core.series import PRICE_COLUMNS
from market.importing import limits
from market.importing.columns import PRICES, Columns
from market.importing.dates import DateReader
from market.importing.delimited import DelimitedTable
from market.importing.errors import PriceFileError, counted, quoted
from market.importing.numbers import NumberReader
from market.importing.symbols import SymbolReader, check_symbol
from market.importing.text import too_many_rows
from market.importing.zones import to_utc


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
    table: DelimitedTable,
    symbol: str,
    date_order: str | None,
    zone: ZoneInfo | None,
    warnings: list[str],
) -> list[Bars]:
    layout = table.layout
    warnings.extend(layout.columns.warnings)
    dates, symbols = DateReader(date_order), SymbolReader()
    columns = _read_blocks(table, dates, symbols, warnings)
    columns["time"], has_zone = dates.finish(warnings)
    zone = _zone_for_wall_times(layout.columns, has_zone, columns["line"], zone, warnings)

    groups: dict[str, NDArray[np.intp] | slice]
    if "symbol" in layout.columns.positions:
        groups = dict(symbols.rows())
    else:
        if layout.symbol:
            check_symbol(layout.symbol, layout.lines_before_data - 1)
        groups = {layout.symbol or symbol: slice(None)}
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


def _read_blocks(
    table: DelimitedTable, dates: DateReader, symbols: SymbolReader, warnings: list[str]
) -> dict[str, NDArray[Any]]:
    positions = table.layout.columns.positions
    roles = [role for role in PRICE_COLUMNS if role in positions]
    numbers = NumberReader(
        (row[positions[role]] for row in table.layout.sample for role in roles),
        points_are_decimal=table.points_are_decimal,
    )
    blocks: dict[str, list[NDArray[Any]]] = {name: [] for name in ("line", *roles)}
    count, dropped, first_dropped = 0, 0, ""
    for block in table.blocks():
        cells = block.cells(numbers.decimal_mark)
        values = numbers.read({role: cells[role] for role in roles}, block.lines)
        priced = ~np.logical_and.reduce([np.isnan(values[role]) for role in PRICES])
        for row in np.flatnonzero(~priced):
            if label := cells["time"][row].decode(errors="replace").strip():
                dropped += 1
                first_dropped = first_dropped or f"{quoted(label)} on line {block.lines[row]}"
        if not priced.any():
            continue
        rows = slice(None) if priced.all() else priced
        lines, times = block.lines[rows], cells["time"][rows]
        count += len(lines)
        if count > limits.MAX_BARS:
            raise too_many_rows()
        dates.add(times + b" " + cells["clock"][rows] if "clock" in cells else times, lines)
        if "symbol" in cells:
            symbols.add(cells["symbol"][rows], lines)
        blocks["line"].append(lines)
        for role in roles:
            blocks[role].append(values[role][rows])
    if not count:
        raise PriceFileError("The file has a header but no prices. Export the prices again.")
    if dropped:
        warnings.append(
            f"Left out {counted(dropped, 'row')} without prices, starting with {first_dropped}."
        )
    return {"volume": np.zeros(count)} | {
        name: np.concatenate(blocks.pop(name)) for name in list(blocks)
    }


def _zone_for_wall_times(
    columns: Columns,
    has_zone: NDArray[np.bool_],
    lines: NDArray[np.int32],
    zone: ZoneInfo | None,
    warnings: list[str],
) -> ZoneInfo | None:
    """None means that the times are in UTC already."""
    if has_zone.all() or columns.times_are_utc:
        if zone and zone.key != "UTC":
            warnings.append(f"The file states its own time zone, so {zone.key} was not applied.")
        return None
    if zone is None and has_zone.any():
        raise PriceFileError(
            f"Line {lines[has_zone.argmin()]} has a time without a zone, but the time on line "
            f"{lines[has_zone.argmax()]} has one. Set the time zone, or write every time alike."
        )
    if zone is None and columns.zone_heading:
        raise PriceFileError(
            f"The heading {quoted(columns.zone_heading)} suggests that the times are not in UTC. "
            "Set the time zone, to a name such as America/New_York or UTC."
        )
    return zone
