"""Joins a time that a file spreads over several columns."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from market.importing.errors import quoted
from market.importing.headings import plain_name
from market.importing.layout import Layout

Cells = NDArray[np.bytes_]

_MIDNIGHT = re.compile(rb"[ T]00:00:00(\.0+)?$")
_FIRST_DAY = re.compile(rb"^(1899|1900|1970)-\d\d-\d\d[ T]")
_FRACTION = re.compile(rb"0([.,]\d+)?")
_HOURS = ("hour", "hora", "ora", "heure", "godzina", "saat")


class TimeJoiner:
    def __init__(self, layout: Layout, warnings: list[str]) -> None:
        position = layout.columns.positions.get("clock")
        clocks = [] if position is None else [row[position] for row in layout.sample]
        self._are_hours = (
            position is not None
            and plain_name(layout.header[position]) in _HOURS
            and all(len(cell) <= 2 for cell in clocks)
        )
        self._digits = 0 if self._are_hours else _clock_digits(clocks, warnings)
        # 0.30 is half past midnight, where a spreadsheet's fractions run to more digits.
        self._need_rewriting = any(
            _FIRST_DAY.match(cell.encode()) or re.fullmatch(r"0[.,]\d{3,}", cell) for cell in clocks
        )

    def joined(self, cells: dict[str, NDArray[Any]]) -> Cells:
        dates: Cells = cells["time"]
        if "year" in cells and "month" in cells:
            dates = _join(_join(cells["year"], b"-", cells["month"]), b"-", dates)
        if "clock" not in cells:
            return dates
        if midnight := next(filter(None, map(_MIDNIGHT.search, dates[:100])), None):
            dates = np.strings.replace(dates, midnight[0], b"")
        clocks = np.strings.strip(cells["clock"])
        if self._are_hours:
            minutes: Cells = cells.get("minute", np.array(b"0"))
            clocks = _join(clocks, b":", np.strings.zfill(np.strings.strip(minutes), 2))
        elif self._need_rewriting:
            distinct, codes = np.unique(clocks, return_inverse=True)
            clocks = np.array([_time_of_day(cell) for cell in distinct])[codes]
        elif self._digits:
            clocks = np.where(clocks == b"", clocks, np.strings.zfill(clocks, self._digits))
        return _join(dates, b" ", clocks)


def _join(first: Cells, mark: bytes, second: Cells) -> Cells:
    return np.strings.add(np.strings.add(np.strings.strip(first), mark), np.strings.strip(second))


def _time_of_day(cell: bytes) -> bytes:
    if not _FRACTION.fullmatch(cell):
        return _FIRST_DAY.sub(b"", cell)
    minutes, seconds = divmod(round(float(cell.replace(b",", b".")) * 86_400), 60)
    return b"%02d:%02d:%02d" % (*divmod(minutes, 60), seconds)


def _clock_digits(cells: list[str], warnings: list[str]) -> int:
    """The width to pad times of day to, since 09:30 becomes 930 where it is stored as a number."""
    if not cells or not all(map(str.isdigit, cells)):
        return 0
    longest = max(cells, key=len)
    if len(longest) <= 2 and longest.strip("0"):
        return 0
    width = 6 if len(longest) > 4 else 4
    if short := next((cell for cell in cells if len(cell) < width and cell.strip("0")), None):
        pairs = re.findall("..", short.zfill(width))
        warnings.append(f"Times of day such as {quoted(short)} were read as {':'.join(pairs)}.")
    return width
