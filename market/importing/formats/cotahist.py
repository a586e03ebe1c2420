"""Reads the history files of B3, Brazil's exchange, whose fields have fixed widths."""

from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any, BinaryIO

from market.importing import limits
from market.importing.errors import PriceFileError, counted
from market.importing.formats.source import Source, write_table

START = b"00COTAHIST"

_WIDTH = 245
_DATE, _SYMBOL, _MARKET = slice(2, 10), slice(12, 24), slice(24, 27)
# In hundredths, for the number of shares in `_LOT`.
_PRICES = (slice(56, 69), slice(69, 82), slice(82, 95), slice(108, 121))
_SHARES, _LOT = slice(152, 170), slice(210, 217)
_CASH_MARKET = "010"


def open_cotahist(file: BinaryIO, warnings: list[str], stack: ExitStack) -> Source:
    return write_table(_rows(file, warnings), ".", stack)


def _rows(file: BinaryIO, warnings: list[str]) -> Iterator[list[Any]]:
    """One for each line, so that rows keep their numbers."""
    file.readline(limits.MAX_LINE_LENGTH)
    yield ["Date", "Symbol", "Open", "High", "Low", "Close", "Volume"]
    others = 0
    for number, encoded in enumerate(iter(lambda: file.readline(limits.MAX_LINE_LENGTH), b""), 2):
        line = encoded.decode("latin-1").rstrip("\r\n\x1a")
        if not line.strip() or line.startswith("99COTAHIST"):
            yield []
            continue
        numbers = [line[field] for field in (*_PRICES, _SHARES, _LOT)]
        if len(line) != _WIDTH or not all(map(str.isdecimal, numbers)) or not int(numbers[-1]):
            raise PriceFileError(
                f"Line {number} is no COTAHIST record of {_WIDTH} characters. "
                "Download the file again."
            )
        if line[_MARKET] != _CASH_MARKET:
            others += 1
            yield []
            continue
        *prices, shares, lot = map(int, numbers)
        yield [line[_DATE], line[_SYMBOL].strip(), *(p / (100 * lot) for p in prices), shares]
    if others:
        warnings.append(
            f"Left out {counted(others, 'row')} of other markets than the cash market, "
            "such as options and odd lots."
        )
