"""Splits written dates and times into their fields.

Cells that differ only in their digits share a shape, such as `0000-00-00 00:00`. Matching each
shape once, then taking the digits by position, is strict and reads millions of cells a second.
pandas' own parsers guess between day and month, and between times with and without a zone.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np
from numpy.typing import NDArray

from market.core.times import MICROSECONDS_PER_DAY, MICROSECONDS_PER_SECOND, from_datetime
from market.importing.limits import MAX_TIME_BYTES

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
_MONTH_NAMES = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_MONTHS = {
    name[:length]: number for number, name in enumerate(_MONTH_NAMES, 1) for length in (3, 4, 9)
}
_MONTH = f"(?P<month_name>{'|'.join(_MONTHS)})"
_DAY = "(?P<day>00?)(?:st|nd|rd|th)?"
_YEAR = "(?P<year>0000|00)"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\s+)?"
_DATES = (
    r"(?P<year>0000)[-/.](?P<month>00?)[-/.](?P<day>00?)",
    r"(?P<year>0000)(?P<month>00)(?P<day>00)",
    rf"(?P<first>00?)[-/.](?P<second>00?)[-/.]{_YEAR}",
    rf"{_DAY}[-/. ]*{_MONTH}[-/., ]*{_YEAR}",
    rf"{_MONTH}[-/. ]+{_DAY}[-/., ]+{_YEAR}",
    rf"(?P<year>0000)[-/. ]{_MONTH}[-/. ]{_DAY}",
)
_CLOCKS = (
    r"(?:t|,?\s+)(?P<hour>00?):(?P<minute>00)(?::(?P<seconds>00)(?:[.,](?P<fraction>0{1,9}))?)?"
    r"\s*(?P<half>am|pm)?",
    r"(?:t|\s+)(?P<hour>00)(?P<minute>00)(?P<seconds>00)?",
    "",
)
_ZONE = r"\s*(?P<utc>z|utc|gmt)?(?:(?P<sign>[-+])(?P<zone_hour>00)(?::?(?P<zone_minute>00))?)?"
_WRITTEN = [
    re.compile(rf"\s*{_WEEKDAY}{date}{clock}{_ZONE if clock else ''}\s*")
    for date in _DATES
    for clock in _CLOCKS
]
_RUN_TOGETHER = re.compile(
    r"\s*(?P<year>0000)(?P<month>00)(?P<day>00)(?P<hour>00)(?P<minute>00)?(?P<seconds>00)?\s*"
)
_EPOCH = re.compile(r"\s*(?P<count>0+)(?:\.(?P<fraction>0{1,9}))?\s*")
# Nanoseconds in an epoch's unit, by its number of digits. This covers 1973 onwards.
_EPOCH_UNITS = {9: 10**9, 10: 10**9, 12: 10**6, 13: 10**6, 15: 1000, 16: 1000, 18: 1, 19: 1}
_DIGITS_TO_ZERO = bytes.maketrans(b"123456789", b"0" * 9)
_NO_BREAK_SPACES = ("\xa0".encode(), "\u202f".encode())


@dataclass(frozen=True)
class Times:
    """Microseconds since 1970: in UTC where `has_zone`, otherwise by the wall clock."""

    by_order: dict[str, NDArray[np.int64]]
    has_zone: bool = False
    has_short_year: bool = False


def parse_times(cells: NDArray[np.bytes_]) -> Iterator[tuple[NDArray[np.intp], Times | None]]:
    """The rows of each shape with their times, or with None if it is not a known form."""
    cells = cells.astype(f"S{max(1, np.strings.str_len(cells).max())}")
    characters = cells.view(np.uint8).reshape(len(cells), -1)
    shapes = np.frombuffer(cells.tobytes().translate(_DIGITS_TO_ZERO), cells.dtype)
    if shapes.tobytes() == shapes[:1].tobytes() * len(shapes):
        yield np.arange(len(cells)), _parse_shape(shapes[0], characters)
        return
    distinct, first_rows, codes = np.unique(shapes, return_index=True, return_inverse=True)
    for code in first_rows.argsort():
        rows = np.flatnonzero(codes == code)
        yield rows, _parse_shape(distinct[code], characters[rows])


def _parse_shape(encoded: bytes, characters: NDArray[np.uint8]) -> Times | None:
    if len(encoded) >= MAX_TIME_BYTES:
        return None
    # Byte for byte, so that positions in the shape stay those in the cell.
    for space in _NO_BREAK_SPACES:
        encoded = encoded.replace(space, b" " * len(space))
    shape = encoded.lower().decode("ascii", "replace")
    for pattern in _WRITTEN:
        if match := pattern.fullmatch(shape):
            return _Fields(match, characters).written()
    return _parse_digits(shape, characters)


def _parse_digits(shape: str, characters: NDArray[np.uint8]) -> Times | None:
    """An epoch, or a date and time run together, which can be just as long."""
    match = _RUN_TOGETHER.fullmatch(shape)
    spelled = _Fields(match, characters).written() if match else None
    match = _EPOCH.fullmatch(shape)
    if match is None or len(match["count"]) not in _EPOCH_UNITS:
        return spelled
    epoch = _Fields(match, characters).epoch()
    if spelled is None or np.mean(spelled.by_order["ymd"] != INVALID) <= 0.5:
        return epoch
    # A short run of epoch seconds can spell dates by chance, but it cannot lie in the future.
    is_past = epoch.by_order["ymd"].max() <= from_datetime(datetime.now(UTC))
    return epoch if len(match["count"]) == 10 and is_past else spelled


class _Fields:
    def __init__(self, match: re.Match[str], characters: NDArray[np.uint8]) -> None:
        self._match = match
        self._texts = match.groupdict("")
        self._characters = characters

    def epoch(self) -> Times:
        unit = _EPOCH_UNITS[len(self._texts["count"])]
        count = self._number("count")
        fraction = self._microseconds() * unit // 10**9
        times = count * (unit // 1000) + fraction if unit > 1 else count // 1000
        times[times < 0] = INVALID
        return Times(dict.fromkeys(ORDERS, times), has_zone=True)

    def written(self) -> Times:
        clock, year = self._clock(), self._number("year")
        has_short_year = len(self._texts["year"]) == 2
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
            month = self._number("month") + _MONTHS.get(self._texts.get("month_name", ""), 0)
            by_order = dict.fromkeys(ORDERS, _combine(year, month, self._number("day"), clock))
        has_zone = bool(self._texts.get("utc") or self._texts.get("sign"))
        return Times(by_order, has_zone, has_short_year)

    def _clock(self) -> NDArray[np.int64]:
        """Microseconds after the date's midnight, less any offset from UTC."""
        hour, minute, seconds = map(self._number, ("hour", "minute", "seconds"))
        zone_hour, zone_minute = self._number("zone_hour"), self._number("zone_minute")
        valid = (hour < 24) & (minute < 60) & (seconds < 60) & (zone_hour < 15) & (zone_minute < 60)
        if half := self._texts.get("half"):
            valid &= (hour >= 1) & (hour <= 12)
            hour = hour % 12 + (12 if half == "pm" else 0)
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
