"""Keeps Finnhub's feeds by the day, and asks only for the days that are missing or unfinished."""

from datetime import UTC, date, datetime, time, timedelta

from django.utils import timezone

from market.context import finnhub
from market.context.finnhub import Feed, Unavailable
from market.context.items import Item, time_of
from market.context.models import FinnhubDay

_DAY = timedelta(days=1)
_FRESH = timedelta(minutes=5)
# Articles and figures still arrive for a while after their day has ended.
_SETTLED = _DAY + timedelta(hours=6)
# A backtest will want the following days too, and a free key has 60 calls a minute.
_READ_AHEAD_DAYS = 28


def read_days(feed: Feed, first: date, last: date, as_of: datetime) -> tuple[list[Item], str]:
    """Everything stored for these days, even if later than `as_of`, and why some may be missing."""
    now = timezone.now()
    wanted = _days(first, last)
    ahead = _days(last + _DAY, min(last + _READ_AHEAD_DAYS * _DAY, now.date() - 2 * _DAY))
    rows = FinnhubDay.objects.filter(feed=feed.name)
    stored = {row.day: row for row in rows.filter(day__in=wanted)}
    missing = [day for day in wanted if not _will_do(stored.get(day), min(as_of, now))]
    if last in missing:
        have = set(rows.filter(day__in=ahead).values_list("day", flat=True))
        missing += _days(last + _DAY, min(have) - _DAY) if have else ahead
    cause = ""
    try:
        while missing:
            stored |= (fetched := _fetch(feed, missing[0], missing[-1]))
            missing = [day for day in missing if day not in fetched and day <= last]
    except Unavailable as failure:
        cause = str(failure)
    return [item for day in wanted if day in stored for item in stored[day].items], cause


def _will_do(row: FinnhubDay | None, as_of: datetime) -> bool:
    # A plan that does not reach a day gives it as empty, so a new key asks again.
    if row is None or (not row.items and row.key_fingerprint != finnhub.key_fingerprint()):
        return False
    settled = datetime.combine(row.day, time.min, UTC) + _SETTLED
    return row.fetched_at >= min(as_of - _FRESH, settled)


def _fetch(feed: Feed, first: date, last: date) -> dict[date, FinnhubDay]:
    """Stores the days that the reply holds whole, which always include the last."""
    asked_at, fingerprint = timezone.now(), finnhub.key_fingerprint()
    items = finnhub.fetch(feed, first, last)
    if len(items) >= feed.full_reply:
        first = min(max(first, min(map(time_of, items)).date() + _DAY), last)
    days = {
        day: FinnhubDay(
            feed=feed.name, day=day, items=[], fetched_at=asked_at, key_fingerprint=fingerprint
        )
        for day in _days(first, last)
    }
    for item in items:
        if row := days.get(time_of(item).date()):
            row.items.append(item)
    FinnhubDay.objects.bulk_create(
        days.values(),
        update_conflicts=True,
        unique_fields=["feed", "day"],
        update_fields=["items", "fetched_at", "key_fingerprint"],
    )
    return days


def _days(first: date, last: date) -> list[date]:
    return [first + number * _DAY for number in range((last - first).days + 1)]
