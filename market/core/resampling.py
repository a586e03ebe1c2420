"""Gathers bars into longer ones, each labelled by its start."""

import re
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from market.core.series import Series
from market.core.times import MICROSECONDS_PER_DAY, MICROSECONDS_PER_SECOND, iso_time

INTERVALS = (
    *("1m", "2m", "3m", "5m", "10m", "15m", "30m"),
    *("1h", "2h", "4h", "6h", "12h", "1d", "1w", "1mo"),
)

_MINUTE, _DAY = 60 * MICROSECONDS_PER_SECOND, MICROSECONDS_PER_DAY
_HOUR = 60 * _MINUTE
_UNITS = {"ms": 1_000, "s": MICROSECONDS_PER_SECOND, "m": _MINUTE, "h": _HOUR, "d": _DAY}
_UNITS |= {"w": 7 * _DAY, "mo": 28 * _DAY}
_FIRST_MONDAY = 4 * _DAY
# With fewer, they do not show when the market opens and closes.
_PERIODS_TO_LEARN_FROM = 3

_Times = NDArray[np.int64]


class CannotResample(Exception):
    """Its message is for users."""


class Resampled(NamedTuple):
    series: Series
    # Which of the first and the last bar were left out or taken as whole, in words.
    notes: list[str]


def longer_than(interval: str) -> list[str]:
    return [each for each in INTERVALS if _length(each) > _length(interval)]


def resample(
    series: Series, source: str, target: str, zone: ZoneInfo, day_start_minutes: int = 0
) -> Resampled:
    """Periods are counted from the day's start on the zone's clocks, and weeks from Monday."""
    if target not in longer_than(source):
        choices = ", ".join(longer_than(source)) or "none is offered"
        raise CannotResample(f"Choose an interval longer than {source}: {choices}.")
    shift = day_start_minutes * _MINUTE
    clock = _on_the_clock(series.time, zone) - shift
    opens, closes = _periods(clock, target)
    lead, rest = clock - opens, closes - clock - _length(source)
    if (rest < 0).any():
        raise CannotResample(
            f"The {source} bar of {iso_time(series.time.item((rest < 0).argmax()))} would lie in "
            f"two {target} bars. Choose another interval, time zone or start of the day."
        )
    # An hour that the clocks repeat has short bars of its own, but lengthens a longer one.
    is_short = _length(target) <= _HOUR
    period = series.time - lead if is_short else np.maximum.accumulate(opens)
    firsts = np.flatnonzero(np.append(True, period[1:] != period[:-1]))
    lasts = np.append(firsts[1:], len(series)) - 1
    gathered = Series(
        series.symbol,
        period[firsts] if is_short else _in_utc(period[firsts] + shift, zone),
        series.open[firsts],
        np.maximum.reduceat(series.high, firsts),
        np.minimum.reduceat(series.low, firsts),
        series.close[lasts],
        np.add.reduceat(series.volume, firsts),
    )
    cut_first, first_note = _judge("first", lead[firsts], gathered.time.item(0))
    cut_last, last_note = _judge("last", rest[lasts][::-1], gathered.time.item(-1))
    whole = gathered[int(cut_first) : len(gathered) - cut_last]
    if len(whole) < 2:
        raise CannotResample(f"The bars cover fewer than two whole {target} periods.")
    return Resampled(whole, [note for note in (first_note, last_note) if note])


def _judge(which: str, uncovered: _Times, label: int) -> tuple[bool, str]:
    """Whether to cut an outermost period. `uncovered` is of each one's edge, from that one on."""
    if not uncovered[0]:
        return False, ""
    others, bar = uncovered[1:], f"The {which} bar, of {iso_time(label)},"
    if len(others) >= _PERIODS_TO_LEARN_FROM and uncovered[0] <= others.min():
        return False, f"{bar} counts as whole, since no other reaches nearer its period's edge."
    return True, f"{bar} may be incomplete and was left out."


def _length(interval: str) -> int:
    match = re.fullmatch(r"(.*\d)([a-z]+)", interval)
    assert match is not None
    return round(float(match[1]) * _UNITS[match[2]])


def _periods(clock: _Times, interval: str) -> tuple[_Times, _Times]:
    if interval == "1mo":
        months = clock.view("datetime64[us]").astype("datetime64[M]")
        opens, closes = (each.astype("datetime64[us]") for each in (months, months + 1))
        return opens.view(np.int64), closes.view(np.int64)
    starts = clock - (clock - _FIRST_MONDAY) % _length(interval)
    return starts, starts + _length(interval)


def _on_the_clock(times: _Times, zone: ZoneInfo) -> _Times:
    import pandas as pd

    local = pd.DatetimeIndex(times.view("datetime64[us]"), tz="UTC").tz_convert(zone)
    return local.tz_localize(None).to_numpy("datetime64[us]").astype(np.int64)


def _in_utc(clock: _Times, zone: ZoneInfo) -> _Times:
    import pandas as pd

    first_pass = np.ones(len(clock), np.bool_)
    wall = pd.DatetimeIndex(clock.view("datetime64[us]"))
    local = wall.tz_localize(zone, first_pass, "shift_forward")
    return local.tz_convert(None).to_numpy("datetime64[us]").astype(np.int64)
