"""Reads a text table in blocks, keeping each row's line number."""

import csv
import io
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from market.core.series import PRICE_COLUMNS
from market.importing import limits
from market.importing.corrections import Corrections
from market.importing.errors import PriceFileError, counted, quoted
from market.importing.formats.source import Source
from market.importing.layout import find_layout, tidy_cells
from market.importing.notes import EVENT
from market.importing.numbers import NULLS
from market.importing.report import Outline

BLOCK_CHARACTERS = 2**22
_SAMPLE_LINES = 200
# With a decimal mark that never occurs, only whole numbers are converted.
_NO_DECIMAL_MARK = "\x01"
# Making a Python string of every time would double the cost of reading.
_TIME_TYPE = f"S{limits.MAX_TIME_BYTES}"
_TEXT_TYPES = dict.fromkeys(("time", "clock", "year", "month", "minute"), _TIME_TYPE)
_TEXT_TYPES["symbol"] = "object"


@dataclass(frozen=True)
class Block:
    """Rows of equal width, one to a line, with no quoting."""

    content: bytes
    separator: str
    positions: dict[str, int]
    lines: NDArray[np.int32]

    def cells(self, decimal_mark: str | None) -> dict[str, NDArray[Any]]:
        """By role. Times come as bytes, columns of plain numbers as numbers, the rest as text."""
        # One column may serve for several prices.
        names = {at: role for role, at in self.positions.items()}
        roles = [names[at] for at in sorted(names)]
        numeric = [role for role in roles if role in PRICE_COLUMNS]
        frame = pd.read_csv(
            io.BytesIO(self.content),
            sep=self.separator,
            header=None,
            names=roles,
            usecols=sorted(names),
            dtype={role: _TEXT_TYPES[role] for role in roles if role not in numeric},
            decimal=decimal_mark or _NO_DECIMAL_MARK,
            quoting=csv.QUOTE_NONE,
            keep_default_na=False,
            na_values=dict.fromkeys(numeric, NULLS),
            skip_blank_lines=False,
            low_memory=False,
        )
        return {
            role: frame[names[at]].to_numpy(_TEXT_TYPES.get(role))
            for role, at in self.positions.items()
        }


class DelimitedTable:
    def __init__(self, source: Source, corrections: Corrections, outline: Outline) -> None:
        self.source = source
        self._text = source.text
        self._lines_read = source.first_line - 1
        start = list(islice(self._lines(), limits.MAX_TITLE_LINES + _SAMPLE_LINES))
        start[:1] = [line.lstrip("\ufeff") for line in start[:1]]
        self.layout = find_layout(start, corrections.chosen_columns(), outline, source.first_line)
        outline.columns = {role: at + 1 for role, at in self.layout.columns.positions.items()}
        self._sample_text = "".join(start[self.layout.lines_before_data :])

    @property
    def points_are_decimal(self) -> bool:
        """Whether the layout all but rules out points between thousands."""
        layout, position = self.layout, self.layout.columns.positions["open"]
        is_metatrader = layout.header[position] == "<OPEN>"
        is_typed = self.source.points_are_decimal and layout.separator == "\t"
        return is_typed or is_metatrader or self.points_are_assumed

    @property
    def points_are_assumed(self) -> bool:
        """Commas between bare cells leave only the point to be the decimal mark."""
        layout, position = self.layout, self.layout.columns.positions["open"]
        is_quoted = any(
            f'"{row[position]}"' in self._sample_text for row in layout.sample if row[position]
        )
        return layout.separator == "," and not is_quoted

    def blocks(self) -> Iterator[Block]:
        """From the first row, each time that it is called."""
        self._text.seek(0)
        for _ in range(self.layout.lines_before_data):
            self._text.readline()
        self._lines_read = self.layout.lines_before_data + self.source.first_line - 1
        while text := self._text.read(BLOCK_CHARACTERS):
            text += self._text.readline(limits.MAX_LINE_LENGTH)
            if not text.endswith("\n"):
                if self._text.read(1):
                    raise _line_too_long(self._lines_read + text.count("\n") + 1)
                text += "\n"
            # pandas would end a cell at a NUL, and so read "12\x003" as 12.
            text = text.replace("\0", "\ufffd").replace("\ufeff", "").replace("\x1a", "")
            block = self._regular_block(text) or self._tidied_block(text)
            if len(block.lines):
                yield block

    def _lines(self) -> Iterator[str]:
        while line := self._text.readline(limits.MAX_LINE_LENGTH):
            self._lines_read += 1
            if len(line) == limits.MAX_LINE_LENGTH:
                raise _line_too_long(self._lines_read)
            yield line

    def _regular_block(self, text: str) -> Block | None:
        """The quick way, for text that needs no tidying. pandas would hide a ragged row."""
        layout = self.layout
        positions = layout.columns.positions
        heading = layout.header[positions["open"]]
        repeats_header = bool(heading) and heading + layout.separator in text
        if '"' in text or layout.separator == " " or repeats_header or layout.columns.by_symbol:
            return None
        content = text.encode()
        row_marks = f"{layout.separator * (len(layout.header) - 1)}\n".encode()
        marks = content.translate(None, bytes(set(range(256)) - set(row_marks)))
        rows = len(marks) // len(row_marks)
        if marks != row_marks * rows:
            return None
        lines = np.arange(1, rows + 1, dtype=np.int32) + self._lines_read
        self._lines_read += rows
        return Block(content, layout.separator, positions, lines)

    def _tidied_block(self, text: str) -> Block:
        positions, width = self.layout.columns.positions, len(self.layout.header)
        by_symbol = self.layout.columns.by_symbol
        rows, lines = [], []
        for line, row in self._rows(text):
            if any(row) and row != self.layout.header:
                if not any(row[1:]) or (len(row) == 2 and EVENT.search(row[1])):
                    # A note. As a time without prices, it is left out with a warning.
                    note = " ".join(row).strip()
                    row = [note if at == positions["time"] else "" for at in range(width)]
                elif len(row) != width:
                    self._check_width(row, line)
                for symbol, own in by_symbol.items() or [("", positions)]:
                    rows.append("\t".join([*(row[at] for at in own.values()), symbol]))
                    lines.append(line)
        roles = [*positions, "symbol"] if by_symbol else positions
        renumbered = {role: position for position, role in enumerate(roles)}
        return Block("\n".join(rows).encode(), "\t", renumbered, np.array(lines, np.int32))

    def _rows(self, text: str) -> Iterator[tuple[int, list[str]]]:
        first_line = line = self._lines_read + 1
        line_count = text.count("\n")
        self._lines_read += line_count
        # A quoted cell may run on past the end of the block.
        reader = csv.reader(
            chain(io.StringIO(text), self._lines()),
            delimiter=self.layout.separator,
            skipinitialspace=True,
            strict=True,
        )
        try:
            while reader.line_num < line_count:
                yield line, tidy_cells(next(reader))
                line = first_line + reader.line_num
        except csv.Error as error:
            raise PriceFileError(
                f"Line {line}: a quotation mark is unclosed or out of place, or a cell is too "
                "long. Correct the line or remove it."
            ) from error

    def _check_width(self, row: list[str], line: int) -> None:
        """Spreadsheets add and drop empty cells at the end of a row, which is harmless."""
        width = len(self.layout.header)
        columns = self.layout.columns
        needed = max(
            max(each.values()) for each in (columns.positions, *columns.by_symbol.values())
        )
        # A workbook stores no empty cells.
        is_complete = len(row) > needed or self.source.is_sparse
        if is_complete and not any(row[width:]):
            row += [""] * (width - len(row))
            return
        whole = "header" if any(self.layout.header) else "table"
        fix = (
            "Put quotes around any value that contains the separator."
            if len(row) > width
            else "Complete the line or remove it."
        )
        raise PriceFileError(
            f"Line {line}: {quoted(self.layout.separator.join(row))} has "
            f"{counted(len(row), 'cell')}, but the {whole} "
            f"has {width}. {fix}"
        )


def _line_too_long(line: int) -> PriceFileError:
    return PriceFileError(
        f"Line {line} is longer than {limits.MAX_LINE_LENGTH:,} characters. "
        "Save the prices as CSV, with one bar to a line."
    )
