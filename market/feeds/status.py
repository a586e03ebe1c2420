"""What people are shown of a feed."""

from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

from django.db.models import F
from django.utils import timezone

from market.feeds.calendars import MINUTE
from market.feeds.condition import condition
from market.feeds.models import Stream, StreamBar
from market.feeds.sources import source_of


class SymbolStatus(NamedTuple):
    symbol: str
    # A `Condition`, or `connecting` until the source has first been asked.
    condition: str
    price: float | None
    as_of: datetime | None
    next_open: datetime | None
    error: str


def statuses(wanted: Collection[tuple[str, str]]) -> dict[tuple[str, str], SymbolStatus]:
    """By source and symbol."""
    minutes = Stream.objects.filter(interval="1m", symbol__in={symbol for _, symbol in wanted})
    latest = StreamBar.objects.filter(stream__in=minutes, end=F("stream__closed_through"))
    prices, now, found = dict(latest.values_list("stream_id", "close")), timezone.now(), {}
    for stream in minutes:
        calendar = source_of(stream.source).calendar_of(stream.symbol)
        through = stream.closed_through
        opens = calendar.session(now).opens
        is_new = stream.answered < stream.asked and not stream.error
        state = condition(calendar, through and through - MINUTE, now)
        found[stream.source, stream.symbol] = SymbolStatus(
            stream.symbol,
            "connecting" if is_new and state == "quiet" else state.value,
            prices.get(stream.pk),
            through,
            opens if opens > now else None,
            stream.error,
        )
    return {key: found[key] for key in wanted if key in found}
