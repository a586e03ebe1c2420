"""What a user must be told about downloaded bars."""

from datetime import datetime, timedelta

import numpy as np

from market.core.series import Series
from market.core.times import to_datetime
from market.downloads.models import Download
from market.downloads.origins import Origin
from market.feeds.calendars import INTERVALS

_ROUNDING = 1e-6
# A correction moves one or two of a bar's prices. A split moves all four.
_ANOTHER_SCALE = 0.002
_LIKE_A_SPLIT = 1.45


class HistoryDiffers(Exception):
    """Its message is for users."""


def moment(time: datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M} UTC" if time.hour or time.minute else f"{time:%Y-%m-%d}"


def compare(ours: Series, theirs: Series, source: str, *, rescales: bool) -> str:
    """Raises unless the source's later bars can be joined to ours. Gives a note, or nothing."""
    times, here, there = np.intersect1d(ours.time, theirs.time, return_indices=True)
    if not len(times):
        gone = f"{source} no longer has the bars that the new ones would follow"
        if rescales:
            raise HistoryDiffers(f"{gone}, so a split since then cannot be ruled out.")
        return f"{gone}, so they could not be compared."
    ratios = np.array(theirs.columns[1:5])[:, there] / np.array(ours.columns[1:5])[:, here]
    # Bar by bar, since those after a split keep their prices.
    if (rescaled := (abs(ratios - 1) > _ANOTHER_SCALE).all(axis=0)).any():
        row = rescaled.argmax()
        raise HistoryDiffers(
            f"{source}'s history no longer matches what is stored, as after a split: the close of "
            f"{_at(ours, here[row])} was {ours.close[here[row]]:.8g} and is now "
            f"{theirs.close[there[row]]:.8g}."
        )
    if (revised := (abs(ratios - 1) > _ROUNDING).any(axis=0)).any():
        return (
            f"{source} has revised the bar of {_at(ours, here[revised.argmax()])}. The stored one "
            "was kept. Download it afresh to take the revision."
        )
    return ""


def shortcomings(series: Series, download: Download, origin: Origin) -> list[str]:
    source, usual = origin.source.name, origin.usual_gap(download.interval)
    first, last = (to_datetime(series.time.item(row)) for row in (0, -1))
    found = []
    beyond_reach = download.asked_from < download.start and not download.extends_id
    if beyond_reach or first - download.asked_from >= usual:
        found.append(
            f"{source} reached back only to {moment(first)}, not to {moment(download.asked_from)} "
            "as asked."
        )
    # The bar that is forming is not missing, nor one that has only just closed.
    if download.end - last > usual + 2 * INTERVALS[download.interval]:
        found.append(f"{source}'s bars end at {moment(last)}, before {moment(download.end)}.")
    steps = np.diff(series.time)
    if gaps := int(np.count_nonzero(steps > usual // timedelta(microseconds=1))):
        row = int(steps.argmax())
        found.append(
            f"{source}'s bars have {gaps:,} gap{'s' * (gaps > 1)}. The longest is between "
            f"{_at(series, row)} and {_at(series, row + 1)}."
        )
    before, after = series.close[:-1], series.open[1:]
    jumps = np.flatnonzero(np.maximum(before / after, after / before) >= _LIKE_A_SPLIT)
    if len(jumps):
        row = jumps[0]
        found.append(
            f"The price jumps like a split in {len(jumps):,} of the bars, first on "
            f"{_at(series, row + 1)}, from {before[row]:.8g} to {after[row]:.8g}. A backtest "
            "counts that as a real move."
        )
    return found


def _at(series: Series, row: int) -> str:
    return moment(to_datetime(int(series.time[row])))
