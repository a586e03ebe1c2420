"""Finds a text table's separator, its header and its first row."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

from market.importing import limits
from market.importing.columns import Columns, chosen_positions, find_columns
from market.importing.date_formats import is_written_time
from market.importing.errors import PriceFileError, empty_file, quoted, shortened
from market.importing.headings import HEADINGS, PRICES, count_price_headings, plain_name
from market.importing.headless import infer_columns
from market.importing.numbers import NULLS, marks_that_fit
from market.importing.report import Outline
from market.importing.time_columns import UTC

_SEPARATORS = {",": "comma", ";": "semicolon", "\t": "tab", "|": "pipe", " ": "space"}
_NUMBER = re.compile(r"\d[\d.,]*")
_ZONE_TITLE = re.compile(
    r"time[ _]?zone|\btime(stamp)?s? (are|in) |(eastern|central|pacific|local|exchange) time",
    re.IGNORECASE,
)
_SHOWN_ROWS, _SHOWN_COLUMNS = 5, 200


@dataclass(frozen=True)
class Layout:
    separator: str
    # Blank where the file has none.
    header: list[str]
    lines_before_data: int
    columns: Columns
    # The first rows, each as wide as the header.
    sample: list[list[str]]


def find_layout(
    lines: list[str], choices: dict[str, str], outline: Outline, first_line: int = 1
) -> Layout:
    """`lines` is the start of the file, and `choices` the columns that the user chose."""
    if not "".join(lines).strip():
        raise empty_file()
    finder = _Finder(lines, choices, outline, first_line)
    # A title may mention prices too, so the likeliest headers are tried first.
    candidates = sorted(_header_candidates(lines))
    for _, start, separator in candidates[:5]:
        try:
            layout = finder.under_header(start, separator)
        except PriceFileError:
            continue
        _refuse_bars_above_header(lines[:start], separator)
        return layout
    if not candidates:
        return finder.by_values()
    (_, rank), start, separator = candidates[0]
    if rank == -1:
        # One word, such as the symbol C, makes no header.
        try:
            return finder.by_values()
        except PriceFileError:
            pass
    # Again, for its refusal and its outline.
    return finder.under_header(start, separator)


def tidy_cells(row: list[str]) -> list[str]:
    # Exports write ="0123" to keep a spreadsheet from changing the text.
    return [" ".join((c[1:].strip('"') if c[:2] == '="' else c).split()) for c in row]


class _Finder:
    def __init__(
        self, lines: list[str], choices: dict[str, str], outline: Outline, first_line: int
    ) -> None:
        self._lines = lines
        self._choices = choices
        self._outline = outline
        self._first_line = first_line

    def under_header(self, start: int, separator: str) -> Layout:
        (header_lines, header), *rows = _rows(self._lines[start:], separator)
        header = _with_missing_headings(header, [row for _, row in rows], separator)
        headings = list(header)
        # yfinance has three rows: "Price,Close,...", "Ticker,SPY,..." and "Date,,...".
        # Grouped by ticker, the first two change places.
        _, above = next(_rows(self._lines[max(start - 1, 0) : start], separator), (0, []))
        if rows and _names_symbols(rows[0][1], header):
            header_lines, above = rows.pop(0)
        if _names_symbols(above, header):
            headings[1:] = [f"{a} {b}".strip() for a, b in zip(header[1:], above[1:], strict=True)]
            headings[0] = "" if plain_name(header[0]) == "price" else header[0]
        for index, (line_count, row) in enumerate(rows[:2]):
            if row and plain_name(row[0]) in ("date", "datetime") and not any(row[1:]):
                header_lines, headings[0], rows = line_count, row[0], rows[index + 1 :]
        sample = self._sample([row for _, row in rows if row != header], headings, separator)
        chosen = chosen_positions(self._choices, headings)
        columns = find_columns(headings, start + self._first_line, sample, chosen)
        columns = self._heeding_titles(columns, start, sample)
        return Layout(separator, header, start + header_lines, columns, sample)

    def by_values(self) -> Layout:
        separator = max(_SEPARATORS, key=self._count_values)
        starts = {
            start: row
            for start in range(min(len(self._lines), limits.MAX_TITLE_LINES))
            for _, row in _rows(self._lines[start : start + 1], separator)
        }
        start = next((at for at, row in starts.items() if _is_data(row)), None)
        if start is None:
            number, line = next((n, x) for n, x in enumerate(self._lines, 1) if x.strip())
            raise PriceFileError(
                f"No header and no bars were found. Line {number} is {quoted(line)}. The file "
                "needs a time and four prices in each row, such as Date,Open,High,Low,Close."
            )
        rows = [row for _, row in _rows(self._lines[start:], separator)]
        widths = [len(row) for row in rows if _is_data(row)] or [len(starts[start])]
        width = max(widths, key=widths.count)
        above = starts.get(start - 1, [])
        header = above if len(above) == width else [""] * width
        sample = self._sample([row for row in rows if _is_data(row)], header, separator)
        chosen = chosen_positions(self._choices, header)
        columns = infer_columns(sample, start + self._first_line, chosen)
        columns = self._heeding_titles(columns, start, sample)
        return Layout(separator, header, start, columns, sample)

    def _heeding_titles(self, columns: Columns, start: int, sample: list[list[str]]) -> Columns:
        """A title that names a time zone matters where bars have a time of day."""
        times = (row[columns.positions["time"]] for row in sample)
        if "clock" in columns.positions or any(":" in cell for cell in times):
            for title in self._lines[:start]:
                if _ZONE_TITLE.search(title) and not UTC.search(title.casefold()):
                    return replace(columns, zone_heading=title)
        return columns

    def _count_values(self, separator: str) -> int:
        rows = (row for _, row in _rows(self._lines[-20:], separator) if _is_data(row))
        return sum(_is_value(cell) for row in rows for cell in row[:30])

    def _sample(self, rows: list[list[str]], header: list[str], separator: str) -> list[list[str]]:
        width = len(header)
        sample = [(row + [""] * width)[:width] for row in rows if sum(map(bool, row)) >= 2]
        shown = [[*map(shortened, row[:_SHOWN_COLUMNS])] for row in (header, *sample[:_SHOWN_ROWS])]
        self._outline.header, *self._outline.rows = shown
        self._outline.separator = _SEPARATORS[separator] if self._outline.has_lines else ""
        return [row for row in sample if sum(map(bool, row)) >= min(3, width)]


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
        for separator in filter(lines[start].__contains__, _SEPARATORS):
            _, row = next(_rows(lines[start:], separator), (0, []))
            count = count_price_headings(row[: limits.MAX_COLUMNS])
            # Spaces split any sentence, so they need all four prices and come last.
            if count >= (4 if separator == " " else 1):
                yield (separator == " ", -count), start, separator


def _with_missing_headings(header: list[str], rows: list[list[str]], separator: str) -> list[str]:
    """R gives its row names no heading, and spaces split a time of day from its date."""
    row = next(filter(_is_data, rows), [])
    if len(row) <= len(header) or not row[-1]:
        return header
    is_numbered = row[0] in ("0", "1") and is_written_time(row[1])
    if is_numbered or (is_written_time(row[0]) and count_price_headings(header[:1])):
        header = ["", *header]
    if separator == " " and len(row) == len(header) + 1:
        for at in range(1, len(row)):
            if is_written_time(row[at - 1]) and ":" in row[at]:
                return [*header[:at], "Time", *header[at:]]
    return header


def _names_symbols(row: list[str], header: list[str]) -> bool:
    if len(row) != len(header) or len(row) < 5 or any(map(_is_value, row[:1])):
        return False
    symbols = [cell for cell in row[1:] if cell]
    repeats = [count >= len(PRICES) for count in Counter(symbols).values()]
    if plain_name(row[0]) in (*HEADINGS["symbol"], "symbols"):
        return any(repeats)
    # A row of units repeats its currency too, but not under the volume.
    return not row[0] and bool(repeats) and all(repeats) and not _is_value(symbols[0])


def _is_value(cell: str) -> bool:
    return cell not in NULLS and (bool(marks_that_fit(cell)) or is_written_time(cell))


def _is_data(row: list[str]) -> bool:
    # pandas numbers the columns that have no names.
    if [cell for cell in row if cell][:5] == list("01234"):
        return False
    values = sum(map(_is_value, row[:30]))
    is_dated = len(row) >= 2 and is_written_time(row[0])
    return values >= 3 or (is_dated and (values == 2 or sum(map(bool, row)) >= 5))


def _refuse_bars_above_header(titles: list[str], separator: str) -> None:
    for line, row in _rows(titles, separator):
        if sum(bool(_NUMBER.fullmatch(cell)) for cell in row) >= 4 and len(set(row)) > 2:
            raise PriceFileError(
                f"Line {line}: {quoted(titles[line - 1])} looks like a bar, but is above the "
                "header. Move the header to the top, or remove the line."
            )
