"""A text table, and the writing of one from rows of typed cells."""

import io
import re
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import datetime, time
from itertools import chain, islice
from typing import Any, BinaryIO, TextIO, cast

from market.importing import limits
from market.importing.errors import check_size, too_many_rows
from market.importing.numbers import marks_that_fit

_SAMPLE_ROWS = 300
_BREAKS = str.maketrans('\t\r\n"', "    ")
_DOUBTFUL = re.compile(r"[1-9]\d{0,2}\.\d{3}")


@dataclass
class Source:
    text: TextIO
    # 0 where the header is no row of the file, so that the first record is row 1.
    first_line: int = 1
    points_are_decimal: bool = False
    # Whether a row may lack the empty cells at its end.
    is_sparse: bool = False
    # What the file says outside its table.
    symbol: str | None = None
    timezone: str | None = None


def scratch_file(stack: ExitStack) -> BinaryIO:
    return cast(BinaryIO, stack.enter_context(tempfile.TemporaryFile()))


def as_text(file: BinaryIO) -> TextIO:
    file.seek(0)
    return io.TextIOWrapper(file, "utf-8", errors="replace")


def write_table(rows: Iterable[Sequence[Any]], mark: str | None, stack: ExitStack) -> Source:
    """Typed numbers take the decimal mark of any that are stored as text, so that they agree."""
    rows = iter(rows)
    sample = list(islice(rows, _SAMPLE_ROWS))
    texts = [cell for row in sample for cell in row if isinstance(cell, str)]
    if mark is None:
        mark = "," if any(marks_that_fit(text) == [","] for text in texts) else "."
    file, size = scratch_file(stack), 0
    for count, row in enumerate(chain(sample, rows)):
        size += file.write(as_line(row, mark).encode(errors="replace"))
        check_size(size)
        if count > limits.MAX_BARS + limits.MAX_TITLE_LINES:
            raise too_many_rows()
    return Source(as_text(file), points_are_decimal=not any(map(_DOUBTFUL.search, texts)))


def as_line(row: Sequence[Any], mark: str = ".") -> str:
    if row and isinstance(row[0], str) and all(cell is None for cell in row[1:]):
        # A CSV file that was opened in a spreadsheet has each whole line in one cell.
        return " ".join(row[0].splitlines()) + "\n"
    return "\t".join([_written(cell, mark) for cell in row]) + "\n"


def _written(cell: Any, mark: str) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0").replace(".", mark)
    if isinstance(cell, datetime) and cell.time() == time():
        return cell.date().isoformat()
    return "" if cell is None else str(cell).translate(_BREAKS)
