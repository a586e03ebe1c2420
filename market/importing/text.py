"""Opens a price file as text, unpacking gzip and enforcing the size limits."""

import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO, TextIO, cast

import charset_normalizer

from market.importing import limits
from market.importing.errors import PriceFileError

_GZIP_SIGNATURE = b"\x1f\x8b"
_OTHER_FORMATS = {
    b"PK\x03\x04": "an Excel workbook or a zip archive",
    b"\xd0\xcf\x11\xe0": "an Excel workbook",
    b"PAR1": "a Parquet file",
    b"%PDF": "a PDF",
}
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
_SAMPLE_BYTES = 2**16
_NON_ASCII = bytes(range(128, 256))


@contextmanager
def open_text(file: BinaryIO) -> Iterator[TextIO]:
    _check_size(file.seek(0, io.SEEK_END))
    if _start_of(file).startswith(_GZIP_SIGNATURE):
        file = cast(BinaryIO, gzip.GzipFile(fileobj=file, mode="rb"))
    _check_extent(file)
    start = _start_of(file)
    for signature, name in _OTHER_FORMATS.items():
        if start.startswith(signature):
            raise PriceFileError(f"This is {name}, not a CSV file. Save the prices as CSV.")
    # The sample must not end halfway through a character.
    match = charset_normalizer.from_bytes(start.rstrip(_NON_ASCII), cp_isolation=_ENCODINGS).best()
    if match is None:
        raise PriceFileError("The file cannot be read as text. Save the prices as CSV in UTF-8.")
    # A replaced character is harmless in an unused column, and is refused in any other.
    text = io.TextIOWrapper(file, match.encoding, errors="replace")
    try:
        yield text
    finally:
        text.detach()


def too_many_rows() -> PriceFileError:
    return PriceFileError(
        f"The file has more than {limits.MAX_BARS:,} rows. Split it, or use longer bars."
    )


def _start_of(file: BinaryIO) -> bytes:
    file.seek(0)
    start = file.read(_SAMPLE_BYTES)
    file.seek(0)
    return start


def _check_extent(file: BinaryIO) -> None:
    """Counting is many times quicker than parsing, so an oversized file is refused early."""
    size = lines = 0
    try:
        while chunk := file.read(2**20):
            size += len(chunk)
            lines += chunk.count(b"\n")
            _check_size(size)
            if lines > limits.MAX_BARS + limits.MAX_TITLE_LINES:
                raise too_many_rows()
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise PriceFileError(
            "The gzip file is damaged or cut short. Download or pack it again."
        ) from error
    if not size:
        raise PriceFileError("The file is empty. Export the prices again.")


def _check_size(size: int) -> None:
    if size > limits.MAX_FILE_BYTES:
        raise PriceFileError(
            f"The file holds more than {limits.MAX_FILE_BYTES // 2**20:,} MB. "
            "Split it, or remove the columns that are not needed."
        )
