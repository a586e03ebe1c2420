"""Reads a sheet of an Excel workbook, a row at a time."""

import warnings as python_warnings
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import islice
from typing import Any, BinaryIO

import openpyxl

from market.importing import limits
from market.importing.corrections import Corrections
from market.importing.errors import PriceFileError, check_size, listed, quoted, shortened
from market.importing.formats.archives import CHUNK_BYTES, damage_refused, open_member
from market.importing.formats.source import Source, as_line, write_table
from market.importing.layout import find_layout
from market.importing.report import Outline

_SAMPLE_ROWS = limits.MAX_TITLE_LINES + 20

# It warns of every style and extension that it skips.
python_warnings.filterwarnings("ignore", module="openpyxl")


def open_workbook(
    file: BinaryIO,
    corrections: Corrections,
    outline: Outline,
    warnings: list[str],
    stack: ExitStack,
) -> Source:
    _check_parts(file)
    try:
        book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
        sheets = {shortened(sheet.title): sheet for sheet in book.worksheets}
        outline.sheets = list(sheets)
        outline.sheet = _choose(sheets, corrections.sheet, warnings)
        source = write_table(_rows(sheets[outline.sheet]), corrections.decimal_mark, stack)
    except PriceFileError:
        raise
    except Exception as error:  # openpyxl has no error of its own for a damaged file.
        raise PriceFileError(
            "The file is damaged, or is no Excel workbook. Save it again as xlsx or CSV."
        ) from error
    source.is_sparse = True
    return source


def _check_parts(file: BinaryIO) -> None:
    """Rows are streamed, but all else is loaded whole."""
    with damage_refused("xlsx"), zipfile.ZipFile(file) as archive:
        check_size(sum(part.file_size for part in archive.infolist()))
        held = 0
        for part in archive.infolist():
            with open_member(archive, part) as stream:
                while chunk := stream.read(CHUNK_BYTES):
                    is_rows = "worksheets/" in part.filename and b"row>" in chunk
                    held += 0 if is_rows else len(chunk)
                    if held > limits.MAX_WHOLE_BYTES:
                        raise PriceFileError(
                            f"The workbook holds more than {limits.MAX_WHOLE_BYTES // 2**20} MB "
                            "besides its rows. Save the prices as CSV."
                        )


def _rows(sheet: Any) -> Iterator[tuple[Any, ...]]:
    # Some programs declare the wrong size, which would cut rows off.
    sheet.reset_dimensions()
    for number, row in enumerate(sheet.iter_rows(values_only=True), 1):
        if number > limits.MAX_SHEET_ROWS:
            raise PriceFileError(f"The sheet has more than {limits.MAX_SHEET_ROWS:,} rows.")
        yield row[: limits.MAX_COLUMNS]


def _choose(sheets: dict[str, Any], wanted: str | None, warnings: list[str]) -> str:
    names = list(sheets)
    if wanted:
        if wanted not in sheets:
            raise PriceFileError(
                f"The workbook has no sheet {quoted(wanted)}. Choose one of {listed(names)}.",
                "sheet",
            )
        return wanted
    starts = {name: [*map(as_line, islice(_rows(sheets[name]), _SAMPLE_ROWS))] for name in names}
    filled = [name for name in names if "".join(starts[name]).strip()] or names[:1]
    found = [name for name in filled if _holds_prices(starts[name])] or filled
    if len(found) > 1:
        raise PriceFileError(f"The workbook has several sheets. Choose {listed(found)}.", "sheet")
    if others := [name for name in filled if name not in found]:
        warnings.append(f"Read the sheet {quoted(found[0])}, and not {listed(others)}.")
    return found[0]


def _holds_prices(lines: list[str]) -> bool:
    try:
        return bool(find_layout(lines, {}, Outline()).sample)
    except PriceFileError:
        return False
