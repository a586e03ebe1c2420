"""Finds a text table's header and separator."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass

from market.importing import limits
from market.importing.columns import Columns, count_price_headings, find_columns, plain_name
from market.importing.errors import PriceFileError, quoted

_SEPARATORS = ",;\t| "
_NUMBER = re.compile(r"\d[\d.,]*")


@dataclass(frozen=True)
class Layout:
    separator: str
    header: list[str]
    lines_before_data: int
    columns: Columns
    # The first rows, each as wide as the header.
    sample: list[list[str]]
    # The symbol, where the header itself gives one.
    symbol: str | None


def find_layout(lines: list[str]) -> Layout:
    """`lines` is the start of the file."""
    refusals = []
    # A title may mention prices too, so the likeliest headers are tried first.
    for _, start, separator in sorted(_header_candidates(lines)):
        try:
            layout = _layout_from(lines, start, separator)
        except PriceFileError as refusal:
            refusals.append(refusal)
        else:
            _refuse_bars_above_header(lines[:start], separator)
            return layout
    raise refusals[0] if refusals else _no_header(lines)


def tidy_cells(row: list[str]) -> list[str]:
    return [" ".join(cell.split()) for cell in row]


def _rows(lines: list[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each row with the number of lines read so far."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        for row in reader:
            yield reader.line_num, tidy_cells(row)
    except csv.Error:
        # Reading the table reports this with its line, if the separator proves to be right.
        return


def _header_candidates(lines: list[str]) -> Iterator[tuple[tuple[bool, int], int, str]]:
    for start in range(min(len(lines), limits.MAX_TITLE_LINES)):
        for separator in _SEPARATORS:
            _, row = next(_rows(lines[start:], separator), (0, []))
            count = count_price_headings(row)
            # Spaces split any sentence, so they need all four prices and come last.
            if count >= (4 if separator == " " else 1):
                yield (separator == " ", -count), start, separator


def _layout_from(lines: list[str], start: int, separator: str) -> Layout:
    (header_lines, header), *rows = _rows(lines[start:], separator)
    symbol = None
    # yfinance heads its table with three rows: "Price,Close,...", "Ticker,SPY,...", "Date,,...".
    if rows and rows[0][1][:1] == ["Ticker"] and len(set(rows[0][1][1:])) == 1:
        header_lines, (_, symbol, *_) = rows.pop(0)
    for index, (line_count, row) in enumerate(rows[:2]):
        if row and plain_name(row[0]) in ("date", "datetime") and not any(row[1:]):
            header_lines, header[0], rows = line_count, row[0], rows[index + 1 :]
    sample = [
        (row + [""] * len(header))[: len(header)]
        for _, row in rows
        if sum(map(bool, row)) > 2 and row != header
    ]
    columns = find_columns(header, start + 1, sample)
    return Layout(separator, header, start + header_lines, columns, sample, symbol)


def _refuse_bars_above_header(titles: list[str], separator: str) -> None:
    for line, row in _rows(titles, separator):
        if sum(bool(_NUMBER.fullmatch(cell)) for cell in row) >= 4:
            raise PriceFileError(
                f"Line {line}: {quoted(titles[line - 1])} looks like a bar, but is above the "
                "header. Move the header to the top, or remove the line."
            )


def _no_header(lines: list[str]) -> PriceFileError:
    for number, line in enumerate(lines, 1):
        if line.lstrip().startswith(("[", "{")):
            return PriceFileError("This looks like JSON, not CSV. Save the prices as CSV.")
        if line.strip():
            return PriceFileError(
                f"No header was found. Line {number} is {quoted(line)}. Start the file with a line "
                "that names its columns in English, in their order, such as "
                "Date,Open,High,Low,Close,Volume."
            )
    return PriceFileError("The file is empty. Export the prices again.")
