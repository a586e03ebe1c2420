"""Opens a file of any format as a text table, so that one reader serves them all."""

from contextlib import ExitStack
from typing import BinaryIO

from market.importing.corrections import Corrections
from market.importing.errors import PriceFileError
from market.importing.formats import archives, cotahist, text
from market.importing.formats.source import Source
from market.importing.report import Outline

_UNREAD_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an Excel workbook of the old kind (xls), or one with a password",
    b"%PDF": "a PDF",
    b"ARROW1": "a Feather file",
    b"\x89HDF": "an HDF5 file",
    b"7z\xbc\xaf": "a 7z archive",
    b"Rar!": "a RAR archive",
    b"\xfd7zXZ": "an xz archive",
    b"BZh9": "a bzip2 archive",
    b"\x28\xb5\x2f\xfd": "a Zstandard archive",
}
_TAR_MARK = slice(257, 263)


def open_source(
    file: BinaryIO,
    corrections: Corrections,
    outline: Outline,
    warnings: list[str],
    stack: ExitStack,
) -> Source:
    """The content decides the format, whatever the file is called."""
    file = archives.unpack(file, corrections.member, outline, warnings, stack)
    start = archives.start_of(file)
    if start.startswith(archives.ZIP):
        from market.importing.formats.workbooks import open_workbook

        outline.format = "xlsx"
        return open_workbook(file, corrections, outline, warnings, stack)
    if corrections.sheet:
        raise PriceFileError("This is no workbook, so it has no sheets.", "sheet")
    if start.startswith(archives.PARQUET):
        from market.importing.formats.parquet import open_parquet

        outline.format = "parquet"
        return open_parquet(file, stack)
    if start.startswith(cotahist.START):
        outline.format = "COTAHIST"
        return cotahist.open_cotahist(file, warnings, stack)
    _refuse_other_formats(start)
    content = text.open_text(file, outline, stack)
    if text.is_json(content):
        from market.importing.formats.json_tables import open_json

        outline.format = "json"
        return open_json(content, corrections, warnings, stack)
    outline.format = "text"
    text.check_line_count(file)
    return Source(text.unwrapped(content, stack))


def _refuse_other_formats(start: bytes) -> None:
    names = [name for signature, name in _UNREAD_FORMATS.items() if start.startswith(signature)]
    if start[_TAR_MARK] in (b"ustar\0", b"ustar "):
        names.append("a tar archive")
    if start.lstrip()[:14].lower().startswith((b"<!doctype", b"<html", b"<?xml")):
        names.append("a web page or XML")
    if names:
        raise PriceFileError(
            f"This is {names[0]}. Save the prices as CSV, JSON, xlsx or Parquet, "
            "plain or packed with gzip or zip."
        )
