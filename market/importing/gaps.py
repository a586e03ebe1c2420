"""Finds missing bars. The market's days and hours are taken from the bars themselves."""

import numpy as np
from numpy.typing import NDArray

from market.core.times import MICROSECONDS_PER_DAY as DAY
from market.core.times import iso_time
from market.importing.bars import Bars
from market.importing.errors import counted
from market.importing.report import Finding

_LONG_GAP_BARS = 5
_TELLING_SHARE = 0.01
_DAYS_TO_SHOW_A_WEEK = 15


def find_gaps(bars: Bars, gaps: Finding) -> bool:
    """Whether they deserve a warning: one is long, or they add up."""
    time, lines = bars.columns["time"], bars.columns["line"]
    if len(time) < 3:
        return False
    steps = np.diff(time)
    spaced = np.sort(steps[:: len(steps) // 10_000 + 1])
    step = int(spaced[(len(spaced) - 1) // 2])
    rows = np.flatnonzero(steps > 1.5 * step)
    if not len(rows):
        return False
    missing = np.rint(steps[rows] / step).astype(np.int64) - 1
    if step < 1.5 * DAY:
        missing = _missing_while_open(time, rows, missing, is_daily=step > 0.9 * DAY)

    def describe(at: int) -> str:
        row = rows[at]
        before, after = (iso_time(int(each))[:19] for each in time[row : row + 2])
        span = f"{before} and {after}".replace("T00:00:00", "").replace("T", " ")
        return (
            f"{bars.symbol} between {span} (line {lines[row + 1]}), "
            f"with about {counted(int(missing[at]), 'bar')} missing"
        )

    gaps.add(missing > 0, describe)
    return bool(missing.max() >= _LONG_GAP_BARS or missing.sum() >= len(time) * _TELLING_SHARE)


def _missing_while_open(
    time: NDArray[np.int64], rows: NDArray[np.intp], missing: NDArray[np.int64], *, is_daily: bool
) -> NDArray[np.int64]:
    day = time // DAY
    days = day[np.append(True, day[1:] > day[:-1])]
    # 1970 began on a Thursday.
    counts = np.bincount((days + 3) % 7, minlength=7)
    is_open = counts >= counts.max() / 4
    if len(days) < _DAYS_TO_SHOW_A_WEEK:
        is_open[:5] = True
    first, last = day[rows] + 1, np.maximum(day[rows + 1], day[rows] + 1)
    lost_days = np.busday_count(first.astype("M8[D]"), last.astype("M8[D]"), is_open.tolist())
    spans_closed_day = last - first > lost_days
    if not is_open.all():
        # One lost day is taken for a holiday.
        lost_days[lost_days == 1] = 0
    if is_daily:
        return lost_days.astype(np.int64)
    clock = time % DAY
    ends, starts = clock[rows], clock[rows + 1]
    _, codes, repeats = np.unique(
        ends // 10**6 * 86_400 + starts // 10**6, return_inverse=True, return_counts=True
    )
    is_routine = repeats[codes] >= max(2, len(days) / 20)
    is_night = (ends == clock.max()) & (starts == clock.min())
    is_closure = is_routine | is_night | spans_closed_day
    bars_a_day = len(time) // len(days)
    rest = np.where(is_closure, 0, np.minimum(missing, bars_a_day))
    return np.minimum(missing, np.maximum(rest, lost_days * bars_a_day))
