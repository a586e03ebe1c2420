"""A symbol's price, liquidity, volatility and trend at the end of a UTC day."""

import re
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

import numpy as np

from market.core.series import Series
from market.core.times import MICROSECONDS_PER_DAY, from_datetime, to_datetime

# Longer than any exchange holiday.
STALE_AFTER = timedelta(days=10)
_UNITS = {"ms": 1_000, "s": 10**6, "m": 60 * 10**6, "h": 3_600 * 10**6, "d": MICROSECONDS_PER_DAY}


class NoData(Exception):
    """Its message is for users."""


def end_of(day: date) -> datetime:
    return datetime.combine(day + timedelta(days=1), time.min, UTC)


def bar_length(interval: str) -> int | None:
    """In microseconds. None for bars that are longer than a day."""
    match = re.fullmatch(r"([\d.]+)(ms|s|m|h|d)", interval)
    length = round(float(match[1]) * _UNITS[match[2]]) if match else None
    return length if length and length <= MICROSECONDS_PER_DAY else None


def measure(series: Series, interval: str, as_of: date, lookback: int) -> dict[str, Any]:
    """Shorter bars are gathered into UTC days."""
    length = bar_length(interval)
    if length is None:
        raise NoData(f"Its bars are {interval} long. Screening needs daily or shorter ones.")
    latest_start = from_datetime(end_of(as_of)) - length
    closed = series[: int(np.searchsorted(series.time, latest_start, "right"))]
    if not len(closed):
        raise NoData(f"It has no bars in the months up to {as_of}.")
    last_day = to_datetime(int(closed.time[-1])).date()
    if as_of - last_day > STALE_AFTER:
        raise NoData(f"Its last bar is of {last_day}.")
    days, starts = np.unique(closed.time // MICROSECONDS_PER_DAY, return_index=True)
    if len(days) <= lookback:
        raise NoData(f"It has {len(days)} of the {lookback + 1} daily closes that are needed.")
    closes = closed.close[np.append(starts[1:], len(closed)) - 1][-lookback - 1 :]
    has_weekends = not np.is_busday(days[-lookback:].astype("datetime64[D]")).all()
    with np.errstate(all="ignore"):
        traded = np.add.reduceat(closed.close * closed.volume, starts)[-lookback:]
        daily = np.diff(np.log(closes)).std(ddof=1)
        figures = {
            "price": float(closes[-1]),
            "liquidity": float(traded.mean()),
            "volatility_pct": float(100 * daily * np.sqrt(365 if has_weekends else 252)),
            "trend_pct": float(100 * (closes[-1] / closes[0] - 1)),
        }
    if not np.isfinite(list(figures.values())).all():
        raise NoData("Its prices are zero, negative or too large to measure.")
    return figures
