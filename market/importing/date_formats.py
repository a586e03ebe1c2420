"""Splits written dates and times into their fields.

Cells that differ only in their digits share a shape, such as `0000-00-00 00:00`. Matching each
shape once, then taking the digits by position, is strict and reads millions of cells a second.
pandas' own parsers guess between day and month, and between times with and without a zone.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from market.core.times import MICROSECONDS_PER_DAY, MICROSECONDS_PER_SECOND
from market.importing.date_shapes import (
    COUNT,
    DIGIT_STYLES,
    EXPONENT_COUNT,
    GROUPED_COUNT,
    WRAPPED_COUNT,
    WRITTEN,
)
from market.importing.limits import MAX_TIME_BYTES
from market.importing.months import month_number

# Marks a cell that is no real time in a given order.
INVALID = np.iinfo(np.int64).min
ORDERS = ("dmy", "mdy", "ymd")

_FIRST_YEAR, _LAST_YEAR = 1700, 2200
# In days since 1970.
_MONTH_STARTS = (
    np.arange(f"{_FIRST_YEAR}-01", f"{_LAST_YEAR + 1}-02", dtype="datetime64[M]")
    .astype("datetime64[D]")
    .astype(np.int64)
)
_DIGITS_TO_ZERO = bytes.maketrans(b"123456789", b"0" * 9)
# Replaced byte for byte, so that positions in the shape stay those in the cell.
_REPLACEMENTS = {"\xa0": "", "\u202f": "", "日": "", "일": ""} | dict.fromkeys("年月년월", "-")
_REPLACEMENTS |= dict.fromkeys(("上午", "午前", "오전"), "am")
_REPLACEMENTS |= dict.fromkeys(("下午", "午後", "오후"), "pm")

DigitStyle = tuple[re.Pattern[str], ...]


@dataclass(frozen=True)
class Times:
    """Microseconds since 1970: in UTC where `has_zone`, otherwise by the wall clock."""

    by_order: dict[str, NDArray[np.int64]]
    has_zone: bool = False
    has_short_year: bool = False
    has_day: bool = True
    zone_name: str = ""
    # Whether day and month are numbers that only the column as a whole tells apart.
    needs_order: bool = False
    # For plain numbers, whose whole parts are in `by_order` until their unit is known.
    fractions: NDArray[np.float64] | None = None

    @property
    def impossible(self) -> NDArray[np.bool_]:
        return np.asarray(np.all([values == INVALID for values in self.by_order.values()], axis=0))


def find_digit_style(sample: list[str]) -> DigitStyle:
    """How the file writes dates in digits alone. It is empty if such numbers are epochs."""
    digits = [cell for cell in sample if re.match(r"\d{6}", cell)]
    if not digits:
        return DIGIT_STYLES[0]
    # A run of epoch seconds can spell dates by chance, but it cannot lie in the future.
    now = datetime.now(UTC).timestamp()
    if all(re.fullmatch(r"\d{10}", cell) and int(cell) <= now for cell in digits):
        return ()
    for style in DIGIT_STYLES:
        dates = sum(
            int((~times.impossible).sum())
            for _, times in parse_times(_encoded(digits), style)
            if times and times.fractions is None
        )
        if dates > len(digits) / 2:
            return style
    return ()


@lru_cache(maxsize=4096)
def is_written_time(cell: str) -> bool:
    """Whether it is a date by its form, which a price or a volume cannot have."""
    is_number = re.fullmatch(r"\d*\.?\d*", cell) and not re.fullmatch(r"(19|20)\d{6}", cell)
    if is_number or not re.search(r"\d\d", cell):
        return False
    _, times = next(parse_times(_encoded([cell]), DIGIT_STYLES[0]))
    return times is not None and times.fractions is None and not times.impossible[0]


def is_time(cell: str) -> bool:
    if re.fullmatch(r"-?\d{9,19}(\.\d+)?", cell):
        return True
    shape = cell.encode(errors="replace").translate(_DIGITS_TO_ZERO)
    if EXPONENT_COUNT.fullmatch(shape):
        return 8 <= int(cell.lower().rpartition("e")[2]) <= 18
    return bool(GROUPED_COUNT.fullmatch(shape)) or is_written_time(cell)


def sort_keys(cells: list[str]) -> NDArray[np.int64]:
    """Enough to put a sample in order, before the column as a whole has been read."""
    keys = {order: np.full(len(cells), INVALID) for order in ORDERS}
    for rows, times in parse_times(_encoded(cells), find_digit_style(cells)):
        for order, values in times.by_order.items() if times else ():
            keys[order][rows] = values
    return min(keys.values(), key=lambda each: ((each == INVALID).sum(), np.ptp(each / 2)))


def parse_times(
    cells: NDArray[np.bytes_], style: DigitStyle
) -> Iterator[tuple[NDArray[np.intp], Times | None]]:
    """The rows of each shape with their times, or with None if it is not a known form."""
    cells = cells.astype(f"S{max(1, np.strings.str_len(cells).max())}")
    characters = cells.view(np.uint8).reshape(len(cells), -1)
    shapes = np.frombuffer(cells.tobytes().translate(_DIGITS_TO_ZERO), cells.dtype)
    if shapes.tobytes() == shapes[:1].tobytes() * len(shapes):
        yield np.arange(len(cells)), _parse_shape(shapes[0], characters, style)
        return
    distinct, first_rows, codes = np.unique(shapes, return_index=True, return_inverse=True)
    for code in first_rows.argsort():
        rows = np.flatnonzero(codes == code)
        yield rows, _parse_shape(distinct[code], characters[rows], style)


def _encoded(cells: list[str]) -> NDArray[np.bytes_]:
    return np.array([cell.encode(errors="replace") for cell in cells], f"S{MAX_TIME_BYTES}")


def _parse_shape(encoded: bytes, characters: NDArray[np.uint8], style: DigitStyle) -> Times | None:
    if len(encoded) >= MAX_TIME_BYTES:
        return None
    if GROUPED_COUNT.fullmatch(encoded) or EXPONENT_COUNT.fullmatch(encoded):
        return _formatted_counts([row.tobytes().rstrip(b"\0") for row in characters])
    for old, new in _REPLACEMENTS.items():
        encoded = encoded.replace(old.encode(), new.encode().ljust(len(old.encode())))
    shape = encoded.lower().decode("latin-1")
    for pattern in (*WRITTEN, *style):
        if match := pattern.fullmatch(shape):
            return _Fields(match, characters).written()
    match = COUNT.fullmatch(shape) or WRAPPED_COUNT.fullmatch(shape)
    return _Fields(match, characters).counted() if match else None


def _formatted_counts(cells: list[bytes]) -> Times:
    def count(cell: bytes) -> int:
        if b"e" in cell.lower():
            value = int(Decimal(cell.decode().replace(",", ".")))
        else:
            value = int(re.sub(rb"[^-\d]", b"", cell))
        return value if abs(value) < 2**63 else INVALID

    counts = np.array([*map(count, cells)], np.int64)
    return Times(dict.fromkeys(ORDERS, counts), has_zone=True, fractions=np.zeros(len(cells)))


class _Fields:
    def __init__(self, match: re.Match[str], characters: NDArray[np.uint8]) -> None:
        self._match = match
        self._texts = match.groupdict("")
        self._characters = characters

    def counted(self) -> Times:
        sign = -1 if self._texts["sign"] else 1
        count = self._number("count")
        fractions = sign * self._number("fraction") / 10 ** len(self._texts["fraction"])
        counts = np.where(count < 0, INVALID, sign * count)
        return Times(dict.fromkeys(ORDERS, counts), has_zone=True, fractions=fractions)

    def written(self) -> Times | None:
        clock, year = self._clock(), self._number("year")
        has_short_year = len(self._texts["year"]) == 2
        has_day = "day" in self._texts or "first" in self._texts
        if has_short_year:
            year = _full_year(year)
        if "first" in self._texts:
            first, second = self._number("first"), self._number("second")
            by_order = {
                "dmy": _combine(year, second, first, clock),
                "mdy": _combine(year, first, second, clock),
                "ymd": np.full_like(year, INVALID),
            }
            if has_short_year and len(self._texts["first"]) == 2:
                by_order["ymd"] = _combine(_full_year(first), second, self._number("year"), clock)
        else:
            month = self._number("month")
            if "month_name" in self._texts:
                named = month_number(self._original("month_name"))
                if named is None:
                    return None
                month += named
            day = self._number("day") + (not has_day)
            by_order = dict.fromkeys(ORDERS, _combine(year, month, day, clock))
            if (
                has_short_year
                and has_day
                and self._match.start("day") < self._match.start("month_name")
            ):
                by_order["ymd"] = _combine(_full_year(day), month, self._number("year"), clock)
        has_zone = bool(self._texts.get("utc") or self._texts.get("sign"))
        zone_name, needs_order = self._original("zone_name"), "first" in self._texts
        return Times(by_order, has_zone, has_short_year, has_day, zone_name, needs_order)

    def _original(self, field: str) -> str:
        if not self._texts.get(field):
            return ""
        return (
            self._characters[0, slice(*self._match.span(field))].tobytes().decode(errors="replace")
        )

    def _clock(self) -> NDArray[np.int64]:
        """Microseconds after the date's midnight, less any offset from UTC."""
        hour, minute, seconds = map(self._number, ("hour", "minute", "seconds"))
        zone_hour, zone_minute = self._number("zone_hour"), self._number("zone_minute")
        # 24:00 is the midnight that ends the day.
        valid = (hour < 24) | ((hour == 24) & (minute + seconds == 0))
        valid &= (minute < 60) & (seconds < 60) & (zone_hour < 15) & (zone_minute < 60)
        if half := self._texts.get("half"):
            valid &= (hour >= 1) & (hour <= 12)
            hour = hour % 12 + (12 if half == "p" else 0)
        offset = (zone_hour * 60 + zone_minute) * (-1 if self._texts.get("sign") == "-" else 1)
        seconds += (hour * 60 + minute - offset) * 60
        return np.where(valid, seconds * MICROSECONDS_PER_SECOND + self._microseconds(), INVALID)

    def _microseconds(self) -> NDArray[np.int64]:
        scale: int = 10 ** len(self._texts.get("fraction", ""))
        return self._number("fraction") * MICROSECONDS_PER_SECOND // scale

    def _number(self, field: str) -> NDArray[np.int64]:
        """Zero where the form has no such field."""
        number = np.zeros(len(self._characters), np.int64)
        if self._texts.get(field):
            for position in range(*self._match.span(field)):
                number *= 10
                number += self._characters[:, position] - ord("0")
        return number


def _full_year(year: NDArray[np.int64]) -> NDArray[np.int64]:
    """Prices are history, so 62 is 1962 rather than 2062."""
    latest = datetime.now(UTC).year + 1
    return latest - (latest - year) % 100


def _combine(
    year: NDArray[np.int64],
    month: NDArray[np.int64],
    day: NDArray[np.int64],
    clock: NDArray[np.int64],
) -> NDArray[np.int64]:
    valid = (year >= _FIRST_YEAR) & (year <= _LAST_YEAR) & (month >= 1) & (month <= 12)
    months = np.where(valid, (year - _FIRST_YEAR) * 12 + month - 1, 0)
    days = _MONTH_STARTS[months] + day - 1
    valid &= (day >= 1) & (days < _MONTH_STARTS[months + 1]) & (clock != INVALID)
    return np.where(valid, days * MICROSECONDS_PER_DAY + clock, INVALID)
