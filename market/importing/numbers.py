"""Reads numbers, holding a whole file to one decimal mark."""

import math
import re
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from market.importing.errors import PriceFileError, quoted

NULLS: tuple[str, ...] = (
    "",
    "-",
    "--",
    "null",
    "NULL",
    "Null",
    "None",
    "nan",
    "NaN",
    "NA",
    "N/A",
    "n/a",
    "#N/A",
)
NULLS += ("#N/A N/A", "n.a.", "n/d", "nil", "NAN", "Nan", "none")
NULLS += ("N/D", "#NV", "#N/D", "na", "<NA>", "NaT", "\\N", ".", "\u2013", "\u2014")

_MARK_NAMES = {".": "point", ",": "comma"}
_SUFFIXES = {3: "k tsd", 4: "万 萬", 6: "m mn mm mio mln", 8: "亿 億", 9: "b bn mrd mld", 12: "t"}
_EXPONENTS = {name: f"e{power}" for power, names in _SUFFIXES.items() for name in names.split()}


def _number_pattern(decimal_mark: str, group_mark: str) -> re.Pattern[str]:
    group = rf"[{group_mark}'\u2019\s]"
    # Groups of two are India's: 12,34,567.
    grouped = rf"[1-9]\d{{0,2}}(?:{group}\d{{3}})+|[1-9]\d?(?:{group}\d\d)+{group}\d{{3}}"
    return re.compile(
        rf"(?P<sign>[-+]?)(?=[{decimal_mark}]?\d)(?:(?P<whole>\d*)|(?P<grouped>{grouped}))"
        rf"(?:[{decimal_mark}](?P<fraction>\d*))?"
        rf"(?:(?P<exponent>[eE][-+]?\d+)|\s?(?P<suffix>(?i:{'|'.join(_EXPONENTS)}))\.?)?"
    )


_PATTERNS = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
_MONEY = (
    r"(?:[A-Z]{1,2}\$|[$€£¥₹₩₽₺₪₫₴฿₿円元\uffe5]|zł|Kč|kr\.?|Rs\.?|Rp"
    r"|USDT?|EUR|GBP|JPY|CHF|CAD|AUD|NZD|INR|BRL|CNY|HKD|SEK|NOK|DKK|PLN|TRY|RUB|ZAR|MXN|KRW"
    r"|GBX|GBp|(?<=\d)p)"
)
_PADDING = re.compile(rf"^(-?)\s*{_MONEY}\s*|\s*{_MONEY}$")
_32NDS = re.compile(r"\d{2,3}'([0-2]\d|3[01])[0-8]")


def refuse_32nds(prices: list[str]) -> None:
    """A bond future's 110'165 is 110 and 16.5/32, though it passes for Swiss grouping."""
    written = [cell for cell in prices if cell not in NULLS]
    if written and all(map(_32NDS.fullmatch, written)):
        raise PriceFileError(
            f"Prices such as {quoted(written[0])} seem to be in 32nds. Export them as decimals. "
            "If the apostrophe separates thousands, set the decimal mark to point.",
            "decimal",
        )


def refuse_points_that_group(prices: list[str]) -> None:
    """Beside a price of 996, one of 1.002 is no euro and a bit."""
    whole = next((cell for cell in prices if re.fullmatch(r"[5-9]\d\d", cell)), None)
    dotted = next((cell for cell in prices if re.fullmatch(r"1\.\d{3}", cell)), None)
    if whole and dotted:
        raise PriceFileError(
            f"The price {quoted(dotted)} stands beside {quoted(whole)}, so its point seems to "
            "separate thousands. Set the decimal mark to comma, or else to point.",
            "decimal",
        )


def doubts_of_suffixes(cells: list[str], decimal_mark: str | None) -> list[str]:
    """German writes T for a thousand, and Turkish B."""
    doubtful = (each for each in cells if re.search(r"\d\s?[TB]$", each) and decimal_mark == ",")
    if (cell := next(doubtful, None)) is None:
        return []
    size = "trillions" if cell.endswith("T") else "billions"
    return [f"Numbers such as {quoted(cell)} were read as {size}. If they mean thousands, write K."]


def marks_that_fit(text: str) -> list[str]:
    return [mark for mark in _PATTERNS if parse_number(text, mark) is not None]


def parse_number(text: str, decimal_mark: str) -> float | None:
    """NaN for an empty or null cell, and None for what is no number."""
    pattern, text = _PATTERNS[decimal_mark], text.strip()
    match = pattern.fullmatch(text) or pattern.fullmatch(
        _PADDING.sub(r"\1", text.replace("\u2212", "-"))
    )
    if match is None:
        return math.nan if text in NULLS else None
    sign, whole, grouped, fraction, exponent, suffix = match.groups("")
    whole = whole or re.sub(r"\D", "", grouped)
    # One conversion from text is exact, where multiplying by 1,000 would round twice.
    return float(f"{sign}{whole}.{fraction}{exponent}{_EXPONENTS.get(suffix.lower(), '')}")


def sample_values(columns: list[list[str]]) -> list[NDArray[np.float64]]:
    """Good enough to tell columns apart. What is no number gives NaN."""
    has_comma = any(
        "," in cell and marks_that_fit(cell) == [","] for column in columns for cell in column
    )
    mark = "," if has_comma else "."
    return [np.array([parse_number(cell, mark) for cell in column], float) for column in columns]


class NumberReader:
    """The first number that reads only one way settles the mark for all the others."""

    def __init__(self, decimal_mark: str | None) -> None:
        self.decimal_mark = decimal_mark
        self._evidence = "that was chosen"

    def settle(self, cells: Iterable[str]) -> bool:
        """Whether the mark is now known."""
        for cell in () if self.decimal_mark else cells:
            if len(marks := marks_that_fit(cell)) == 1:
                self.decimal_mark, self._evidence = marks[0], f"of {quoted(cell)}"
                break
        return self.decimal_mark is not None

    def take_points_as_decimal(self) -> None:
        self.decimal_mark, self._evidence = ".", "of the rows before it"

    def read(
        self, columns: dict[str, NDArray[Any]], lines: NDArray[np.int32]
    ) -> dict[str, NDArray[np.float64]]:
        """An empty or null cell gives NaN."""
        texts = {
            role: ["" if cell != cell else str(cell) for cell in cells.tolist()]
            for role, cells in columns.items()
            if cells.dtype.kind not in "iuf"
        }
        if self.decimal_mark is None:
            self._refuse_ambiguity(texts, lines)
        return {
            role: self._convert(role, texts[role], lines) if role in texts else cells.astype(float)
            for role, cells in columns.items()
        }

    def _refuse_ambiguity(self, texts: dict[str, list[str]], lines: NDArray[np.int32]) -> None:
        for role, cells in texts.items():
            for line, cell in zip(lines, cells, strict=True):
                first, second = parse_number(cell, "."), parse_number(cell, ",")
                if first and second and abs(first - second) > 0:
                    raise PriceFileError(
                        f"Line {line}: the {role} {quoted(cell)} could be {first:.12g} or "
                        f"{second:.12g}, and the other numbers do not settle it. "
                        "Set the decimal mark to point or comma.",
                        "decimal",
                    )

    def _convert(
        self, role: str, cells: list[str], lines: NDArray[np.int32]
    ) -> NDArray[np.float64]:
        values = [parse_number(cell, self.decimal_mark or ".") for cell in cells]
        if None in values:
            row = values.index(None)
            raise PriceFileError(
                f"Line {lines[row]}: the {role} {quoted(cells[row])} {self._fault(cells[row])}"
            )
        return np.array(values, np.float64)

    def _fault(self, cell: str) -> str:
        if self.decimal_mark and marks_that_fit(cell):
            return (
                f"does not fit the decimal {_MARK_NAMES[self.decimal_mark]} "
                f"{self._evidence}. Write every number in the file the same way."
            )
        return "is not a number. Correct it or remove the line."
