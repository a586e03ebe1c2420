"""Turns wall-clock times into UTC."""

from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from market.core.times import MICROSECONDS_PER_DAY
from market.importing.errors import PriceFileError, quoted


def find_zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError) as error:
        for known in available_timezones():
            if known.lower() == name.lower():
                return ZoneInfo(known)
        raise PriceFileError(
            f"{quoted(name)} is not a time zone. Use a name such as America/New_York or UTC.",
            "timezone",
        ) from error


def to_utc(times: NDArray[np.int64], lines: NDArray[np.int32], zone: ZoneInfo) -> NDArray[np.int64]:
    """`times` is one symbol's, in the file's order, which tells a repeated hour's passes apart."""
    if times[0] > times[-1]:
        return to_utc(times[::-1], lines[::-1], zone)[::-1]
    wall = pd.DatetimeIndex(times.view("datetime64[us]"))
    first_pass = np.ones(len(times), np.bool_)
    if not (times % MICROSECONDS_PER_DAY).any():
        # Some zones change their clocks at midnight. A day starts at its first real moment.
        return _microseconds(wall.tz_localize(zone, first_pass, "shift_forward"))
    skipped = wall.tz_localize(zone, first_pass, "NaT").isna()
    if skipped.any():
        row = int(skipped.argmax())
        raise PriceFileError(
            f"Line {lines[row]}: {wall[row]} never happened in {zone.key}, because the clocks "
            "went forward. Check the time zone.",
            "timezone",
        )
    local = wall.tz_localize(zone, "NaT")
    utc, repeated = _microseconds(local), np.flatnonzero(local.isna())
    days = times[repeated] // MICROSECONDS_PER_DAY
    for day in np.unique(days):
        rows = repeated[days == day]
        try:
            utc[rows] = _microseconds(wall[rows].tz_localize(zone, "infer"))
        except ValueError as error:
            raise PriceFileError(
                f"Line {lines[rows[0]]}: {wall[rows[0]]} happened twice in {zone.key}, because "
                "the clocks went back, and the rows do not show which is meant. Check the time "
                "zone, or export the times in UTC or with offsets.",
                "timezone",
            ) from error
    return utc


def _microseconds(times: pd.DatetimeIndex) -> NDArray[np.int64]:
    return times.tz_convert(None).to_numpy("datetime64[us]").astype(np.int64)
