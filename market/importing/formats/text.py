"""Turns a file's bytes into text."""

import io
import re
from contextlib import ExitStack
from typing import BinaryIO, TextIO

import charset_normalizer

from market.importing import limits
from market.importing.errors import PriceFileError, too_many_rows
from market.importing.formats.archives import CHUNK_BYTES, start_of
from market.importing.formats.source import as_text, scratch_file
from market.importing.headings import count_price_headings
from market.importing.report import Outline

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
_CODE_PAGES = (
    *("cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256"),
    *("gb18030", "cp932", "cp949", "cp950", "mac_roman"),
)
_NON_ASCII = bytes(range(128, 256))
_JSON_START = re.compile(r'[\s\ufeff]*(\{\s*["}]|\[\s*[\[{\]]|\[["\d].*\]\s*\n\[)')
_WRAPPED_LINE = re.compile(r'\ufeff?"((?:[^"]|"")*+)"[,;]*\s*')


def open_text(file: BinaryIO, outline: Outline, stack: ExitStack) -> TextIO:
    # The sample must not end halfway through a character.
    start = start_of(file).rstrip(_NON_ASCII)
    match = charset_normalizer.from_bytes(start, cp_isolation=_ENCODINGS).best()
    encoding = match.encoding if match else None
    if encoding in (None, "cp1252"):
        encoding = _code_page_of_header(start) or encoding
    if encoding is None:
        raise PriceFileError("The file cannot be read as text. Save the prices as CSV in UTF-8.")
    outline.encoding = encoding.replace("_", "-")
    # A replaced character is harmless in an unused column, and is refused in any other.
    text = io.TextIOWrapper(file, encoding, errors="replace")
    stack.callback(text.detach)
    return text


def is_json(text: TextIO) -> bool:
    start = text.read(1000)
    text.seek(0)
    return bool(_JSON_START.match(start))


def unwrapped(text: TextIO, stack: ExitStack) -> TextIO:
    """A spreadsheet that expects another separator saves each whole line as one quoted cell."""
    sample = text.read(limits.MAX_LINE_LENGTH // 10).splitlines()
    text.seek(0)
    rows = [line for line in sample[1:-1] if line.strip()] or sample
    wrapped = [line for line in rows if _WRAPPED_LINE.fullmatch(line)]
    if len(wrapped) <= 0.9 * len(rows):
        return text
    file = scratch_file(stack)
    while line := text.readline(limits.MAX_LINE_LENGTH):
        if match := _WRAPPED_LINE.fullmatch(line):
            line = match[1].replace('""', '"') + "\n"
        file.write(line.encode())
    return as_text(file)


def check_line_count(file: BinaryIO) -> None:
    """Counting is many times quicker than parsing, so an oversized file is refused early."""
    lines = 0
    file.seek(0)
    while chunk := file.read(CHUNK_BYTES):
        lines += chunk.count(b"\n") or chunk.count(b"\r")
        if lines > limits.MAX_BARS + limits.MAX_TITLE_LINES:
            raise too_many_rows()
    file.seek(0)


def _code_page_of_header(start: bytes) -> str | None:
    """A few words among digits are too little for statistics, but we know what they should say."""
    counts = {
        page: count_price_headings(re.split(r"[,;\t|\r\n]", start[:2000].decode(page, "replace")))
        for page in ("utf_8", *_CODE_PAGES)
    }
    best = max(_CODE_PAGES, key=counts.__getitem__)
    if counts["utf_8"] >= max(counts[best], 2) and "\ufffd" not in start.decode(errors="replace"):
        return "utf_8"
    return best if counts[best] >= 2 else None
