"""Reads times that are plain numbers. Their unit comes from the whole column."""

from collections.abc import Callable
from datetime import UTC, datetime

import numpy as np
from numpy.typing import NDArray

from market.core.times import MICROSECONDS_PER_DAY, MICROSECONDS_PER_SECOND, from_datetime
from market.importing.errors import PriceFileError

# Microseconds in each. Nanoseconds are finer than a bar's time.
_UNITS = {"s": MICROSECONDS_PER_SECOND, "ms": 1000, "us": 1, "ns": 0.001}
_DAYS = dict.fromkeys(("days", "excel"), MICROSECONDS_PER_DAY)
_EXCEL_1970 = 25_569
# .NET counts tenths of a microsecond from the year 1.
_TICKS_1970 = 621_355_968 * 10**9
_TICKS_A_SECOND = 10**7
_EARLIEST = from_datetime(datetime(1700, 1, 1, tzinfo=UTC))
_LATEST = from_datetime(datetime(2201, 1, 1, tzinfo=UTC))
_SECONDS_TO_1973 = 10**8
_TEN_YEARS = 3653 * MICROSECONDS_PER_DAY


def read_counts(
    counts: NDArray[np.int64],
    fractions: NDArray[np.float64],
    unit: str | None,
    describe: Callable[[int], str],
    *,
    beside_dates: bool,
) -> tuple[NDArray[np.int64], list[str]]:
    """The times, and the units that they were in. `describe` gives a row's line and cell."""
    if unit is None and np.abs(counts).max() < _SECONDS_TO_1973:
        unit = _unit_of_small(counts, describe, beside_dates)
    if unit == "ticks" or (unit is None and _are_ticks(counts)):
        times, _ = read_counts(
            (counts - _TICKS_1970) // 10, fractions, "us", describe, beside_dates=beside_dates
        )
        return times, ["ticks"]
    times, units = np.empty_like(counts), []
    for rows in [np.arange(len(counts))] if unit else _groups(counts):
        own = unit or _unit_of(counts[rows])
        size = (_UNITS | _DAYS)[own]
        whole = counts[rows] - (_EXCEL_1970 if own == "excel" else 0)
        rough = whole * float(size)
        if (beyond := (rough < _EARLIEST) | (rough >= _LATEST)).any():
            raise PriceFileError(
                f"{describe(int(rows[beyond.argmax()]))} is no time from 1700 to 2200 in the unit "
                f"{own}. Set the unit of times, or correct the line.",
                "time_unit",
            )
        # A spreadsheet's fractions of a day are not exact.
        grain = MICROSECONDS_PER_SECOND if own in _DAYS else 1
        parts = np.rint(fractions[rows] * size / grain).astype(np.int64) * grain
        times[rows] = (whole // 1000 if own == "ns" else whole * int(size)) + parts
        units.append(own)
    return times, units


def _are_ticks(counts: NDArray[np.int64]) -> bool:
    """They pass for nanoseconds around 1990, but then the bars do not start on whole minutes."""
    latest = _TICKS_1970 + 10 * (from_datetime(datetime.now(UTC)) + _TEN_YEARS)
    if counts.min() < _TICKS_1970 or counts.max() > latest:
        return False
    return not (counts % _TICKS_A_SECOND).any() and bool((counts % (60 * 10**9)).any())


def _unit_of_small(counts: NDArray[np.int64], describe: Callable[[int], str], mixed: bool) -> str:
    """These could as well be row numbers, so they must look the part."""
    today = from_datetime(datetime.now(UTC)) // MICROSECONDS_PER_DAY
    if not mixed and counts.min() > 9999 and _EXCEL_1970 < counts.max() < _EXCEL_1970 + today + 366:
        return "excel"
    if not mixed and not (counts % 60).any() and np.abs(counts).max() >= 86_400:
        return _unit_of(counts)
    raise PriceFileError(
        f"{describe(0)} is a number, and no date. Write it like 2024-01-31, choose another "
        "column for the time, or set the unit of times.",
        "time_unit",
    )


def _groups(counts: NDArray[np.int64]) -> list[NDArray[np.intp]]:
    """Files that were joined may change their unit, which shows as a leap of about 1,000 times."""
    least = int(counts.min())
    if least < _SECONDS_TO_1973 or int(counts.max()) < 100 * least:
        return [np.arange(len(counts))]
    order = np.argsort(counts, kind="stable")
    ordered = counts[order]
    leaps = np.flatnonzero(ordered[1:] // 100 > ordered[:-1]) + 1
    return np.split(order, leaps)


def _unit_of(counts: NDArray[np.int64]) -> str:
    """The coarsest unit that puts no bar in the far future or past."""
    soon = from_datetime(datetime.now(UTC)) + _TEN_YEARS
    least, most = int(counts.min()), int(counts.max())
    for unit, size in _UNITS.items():
        # Near 1970, milliseconds pass for seconds, but no bars are 1,000 minutes apart.
        step = round(60_000 * MICROSECONDS_PER_SECOND / size)
        is_too_round = least != most and not (counts[:100] % step).any()
        if least * size >= _EARLIEST and most * size <= soon and not is_too_round:
            return unit
    return "ns"
