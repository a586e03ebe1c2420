from datetime import date

import numpy as np

from market.core.series import Series
from market.core.times import MICROSECONDS_PER_DAY


def between(series: Series, start: date | None, end: date | None) -> Series:
    """The bars from the first day to the last, both included, by UTC."""
    first = int(np.searchsorted(series.time, _midnight(start))) if start else 0
    stop = int(np.searchsorted(series.time, _midnight(end, 1))) if end else len(series)
    return series[first:stop]


def _midnight(day: date, days_later: int = 0) -> int:
    return ((day - date(1970, 1, 1)).days + days_later) * MICROSECONDS_PER_DAY
