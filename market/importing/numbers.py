"""Reads numbers, holding a whole file to one decimal mark."""

import math
import re
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from market.importing.errors import PriceFileError, quoted

NULLS = ("", "-", "--", "null", "NULL", "Null", "None", "nan", "NaN", "NA", "N/A", "n/a", "#N/A")

_MARK_NAMES = {".": "point", ",": "comma"}
_EXPONENTS = {"": "", "K": "e3", "M": "e6", "B": "e9"}


def _number_pattern(decimal_mark: str, group_mark: str) -> re.Pattern[str]:
    group = rf"[{group_mark}'\u2019\s]"
    # Groups of two are India's: 12,34,567.
    grouped = rf"[1-9]\d{{0,2}}(?:{group}\d{{3}})+|[1-9]\d?(?:{group}\d\d)+{group}\d{{3}}"
    return re.compile(
        rf"(?P<sign>[-+]?)(?=[{decimal_mark}]?\d)(?:(?P<whole>\d*)|(?P<grouped>{grouped}))"
        rf"(?:[{decimal_mark}](?P<fraction>\d*))?"
        r"(?:(?P<exponent>[eE][-+]?\d+)|\s?(?P<suffix>[kKMB]))?"
    )


_PATTERNS = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
_PADDING = " \t\xa0\u202f$€£¥₹"


def _parse(text: str, decimal_mark: str) -> float | None:
    match = _PATTERNS[decimal_mark].fullmatch(text.strip(_PADDING))
    if match is None:
        return math.nan if text.strip() in NULLS else None
    sign, whole, grouped, fraction, exponent, suffix = match.groups("")
    whole = whole or re.sub(r"\D", "", grouped)
    # One conversion from text is exact, where multiplying by 1,000 would round twice.
    return float(f"{sign}{whole}.{fraction}{exponent}{_EXPONENTS[suffix.upper()]}")


class NumberReader:
    """The first number that reads only one way settles the mark for all the others."""

    def __init__(self, sample: Iterable[str], *, points_are_decimal: bool) -> None:
        self.decimal_mark: str | None = None
        self._evidence = ""
        self._points_are_decimal = points_are_decimal
        self._settle(sample)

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
            self._settle(cell for cells in texts.values() for cell in cells)
        if self.decimal_mark is None:
            self._refuse_ambiguity(texts, lines)
        return {
            role: self._convert(role, texts[role], lines) if role in texts else cells.astype(float)
            for role, cells in columns.items()
        }

    def _settle(self, cells: Iterable[str]) -> None:
        for cell in cells:
            marks = [mark for mark in _PATTERNS if _parse(cell, mark) is not None]
            if len(marks) == 1:
                self.decimal_mark, self._evidence = marks[0], cell
                return

    def _refuse_ambiguity(self, texts: dict[str, list[str]], lines: NDArray[np.int32]) -> None:
        for role, cells in texts.items():
            for line, cell in zip(lines, cells, strict=True):
                doubtful = "," in cell or ("." in cell and not self._points_are_decimal)
                if doubtful and (first := _parse(cell, ".")) and (second := _parse(cell, ",")):
                    raise PriceFileError(
                        f"Line {line}: the {role} {quoted(cell)} could be {first:.12g} or "
                        f"{second:.12g}, and the other numbers do not settle it. Save the file "
                        "with commas between columns, a decimal point, and no quotes or "
                        "digit grouping."
                    )

    def _convert(
        self, role: str, cells: list[str], lines: NDArray[np.int32]
    ) -> NDArray[np.float64]:
        values = [_parse(cell, self.decimal_mark or ".") for cell in cells]
        if None in values:
            row = values.index(None)
            raise PriceFileError(
                f"Line {lines[row]}: the {role} {quoted(cells[row])} {self._fault(cells[row])}"
            )
        return np.array(values, np.float64)

    def _fault(self, cell: str) -> str:
        if self.decimal_mark and any(_parse(cell, mark) is not None for mark in _PATTERNS):
            return (
                f"does not fit the decimal {_MARK_NAMES[self.decimal_mark]} of "
                f"{quoted(self._evidence)}. Write every number in the file the same way."
            )
        return "is not a number. Correct it or remove the line."
