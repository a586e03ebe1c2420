"""Reads the time of an article or a snapshot."""

import re
from datetime import UTC, date, datetime, time, tzinfo

from accounts.errors import Invalid
from market.importing.errors import quoted

_YEARS = range(1900, 2200)


def read_time(field: str, text: str, zone: tzinfo = UTC) -> datetime:
    """A date alone means the end of that day: what happened on it is surely known only then."""
    try:
        moment = _parse(text, zone)
    except ValueError:
        moment = None
    if moment is None or moment.year not in _YEARS:
        cause = f"{quoted(text)} is not a time. Write it as 2024-03-15 or 2024-03-15T14:30:00Z."
        raise Invalid(field, cause)
    if moment.tzinfo is None:
        # Where a change of clocks leaves two readings, the later shows nothing too soon.
        return max(moment.replace(tzinfo=zone, fold=fold).astimezone(UTC) for fold in (0, 1))
    return moment.astimezone(UTC)


def _parse(text: str, zone: tzinfo) -> datetime:
    if re.fullmatch(r"\d{9,10}(\.\d+)?", text):
        return datetime.fromtimestamp(float(text), UTC)
    if re.fullmatch(r"\d{12,13}", text):
        return datetime.fromtimestamp(int(text) / 1000, UTC)
    try:
        return datetime.combine(date.fromisoformat(text), time(23, 59, 59), zone)
    except ValueError:
        return datetime.fromisoformat(text)
