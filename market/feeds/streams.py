"""Keeps each followed stream up to date with its source."""

import logging
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from datetime import datetime, timedelta
from uuid import UUID

import numpy as np
from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.db.models.functions import Greatest
from django.utils import timezone

from accounts.statements import run
from accounts.tenancy import workspace_scope
from market.core.series import PRICE_COLUMNS, Series
from market.core.times import from_datetime, to_datetime
from market.feeds.calendars import INTERVALS
from market.feeds.models import Stream, StreamBar
from market.feeds.sources import FeedError, Source, Throttled, UnknownSymbol, source_of

logger = logging.getLogger(__name__)

MOST_HISTORY_BARS = 5_000
_KEPT = timedelta(days=30)
_LONGEST_POLL = timedelta(seconds=30)
_AFTER_A_CLOSE = timedelta(seconds=0.5)
_SOONEST_RETRY, _LATEST_RETRY = timedelta(seconds=1), timedelta(seconds=30)
_AFTER_AN_ERROR, _WHEN_UNFOLLOWED = timedelta(seconds=10), timedelta(seconds=60)
_MINUTES_AFTER = """
    SELECT bar.start, symbol, volume, open, high, low, close
    FROM unnest(%s::text[], %s::timestamptz[]) AS wanted (symbol, place)
    JOIN market_stream stream USING (symbol)
    JOIN market_streambar bar ON stream_id = stream.id
    WHERE source = %s AND interval = '1m' AND (place IS NULL OR bar.start > place)
        AND bar.end >= CASE WHEN symbol = ANY(%s::text[]) THEN place ELSE closed_through END
    ORDER BY 1, 2
"""


def scope_of(workspace_id: UUID | None) -> AbstractContextManager[None]:
    """In which a stream of this workspace, or a public one, can be seen."""
    return workspace_scope(workspace_id) if workspace_id else nullcontext()


def follow(
    source: str, wanted: Iterable[tuple[str, str, int]], workspace_id: UUID | None = None
) -> dict[tuple[str, str], int]:
    """For each symbol, interval and number of past bars, the id of a stream that will have them."""
    ids = {}
    # In one order everywhere, because each row stays locked until the caller commits.
    for symbol, interval, history in sorted(wanted):
        stream, _ = Stream.objects.get_or_create(
            workspace_id=workspace_id, source=source, symbol=symbol, interval=interval
        )
        Stream.objects.filter(pk=stream.pk).update(
            asked=F("asked") + 1, history_bars=Greatest("history_bars", history)
        )
        if stream.is_unknown:  # It may have been listed since.
            Stream.objects.filter(pk=stream.pk).update(is_unknown=False, error="")
        ids[symbol, interval] = stream.pk
    return ids


def minutes_after(
    source: str, places: Mapping[str, datetime | None], *, all_of: Collection[str]
) -> list[tuple]:
    """Start, symbol, volume and OHLC, in order, of the bars that began after each symbol's place.

    Of a symbol that is not among `all_of`, only the latest.
    """
    return run(_MINUTES_AFTER, list(places), list(places.values()), source, list(all_of))


def arrived_through(source: str, symbols: Collection[str]) -> datetime | None:
    """The time up to which all of these symbols have their minute bars."""
    streams = Stream.objects.filter(source=source, symbol__in=symbols, interval="1m")
    return min(filter(None, streams.values_list("closed_through", flat=True)), default=None)


def latest_bar(source: str, symbol: str) -> StreamBar | None:
    minutes = StreamBar.objects.filter(
        stream__source=source, stream__symbol=symbol, stream__interval="1m"
    )
    return minutes.filter(end=F("stream__closed_through")).first()


def latest_bars(source: str, symbol: str, interval: str, count: int) -> Series:
    stored = StreamBar.objects.filter(
        stream__source=source, stream__symbol=symbol, stream__interval=interval
    )
    rows = list(stored.order_by("-end").values_list("start", *PRICE_COLUMNS)[:count])[::-1]
    times = np.array([from_datetime(row[0]) for row in rows], np.int64)
    return Series(symbol, times, *np.array([row[1:] for row in rows], float).reshape(-1, 5).T)


def due_streams() -> QuerySet[Stream]:
    now = timezone.now()
    due = Q(due_at__lte=now) | Q(asked__gt=F("answered"), error="")
    return Stream.objects.filter(due, busy_until__lte=now)


def set_aside(stream_id: int, workspace_id: UUID | None) -> None:
    """Nobody follows it, so it need not be looked at every second."""
    with scope_of(workspace_id):
        Stream.objects.filter(pk=stream_id).update(due_at=timezone.now() + _WHEN_UNFOLLOWED)


def poll(stream_id: int, workspace_id: UUID | None = None) -> Stream | None:
    """Gives the stream, unless it was not due. Call it outside any transaction."""
    now, own = timezone.now(), Stream.objects.filter(pk=stream_id)
    with scope_of(workspace_id):
        if not due_streams().filter(pk=stream_id).update(busy_until=now + _LONGEST_POLL):
            return None
        stream = own.get()
    try:
        _fetch_and_store(stream, source_of(stream.source), now)
    except FeedError as error:
        logger.warning("No %s bars of %s: %s", stream.interval, stream.symbol, error)
        pause = (
            timedelta(seconds=error.seconds) if isinstance(error, Throttled) else _AFTER_AN_ERROR
        )
        with scope_of(workspace_id):
            own.update(
                error=str(error),
                is_unknown=isinstance(error, UnknownSymbol),
                due_at=now + pause,
                busy_until=now,
            )
    with scope_of(workspace_id):
        return own.get()


def _fetch_and_store(stream: Stream, source: Source, now: datetime) -> None:
    interval, through = stream.interval, stream.closed_through
    start = source.calendar.bars_back(now, interval, stream.history_bars + 1)
    oldest_kept = min(start, now - _KEPT)
    covered_from = max(min(stream.covered_from or start, start), oldest_kept)
    if through and stream.covered_from:
        resume = max(through - INTERVALS[interval], oldest_kept)
        start = resume if stream.covered_from <= start else min(start, resume)
    bars = list(_closed(stream, source, source.fetch(stream.symbol, interval, start, now), now))
    latest = max(filter(None, [through, *(bar.end for bar in bars[-1:])]), default=None)
    news = {"closed_through": Greatest("closed_through", latest), "received_at": timezone.now()}
    with scope_of(stream.workspace_id), transaction.atomic():
        StreamBar.objects.bulk_create(bars, ignore_conflicts=True, batch_size=2_000)
        stream.bars.filter(end__lt=oldest_kept).delete()
        Stream.objects.filter(pk=stream.pk).update(
            **(news if latest != through else {}),
            covered_from=covered_from,
            answered=stream.asked,
            due_at=_next_poll(source, interval, latest or start, now),
            busy_until=now,
            error="",
            is_unknown=False,
        )


def _closed(stream: Stream, source: Source, series: Series, now: datetime) -> Iterator[StreamBar]:
    """Our clock alone does not show that a bar is complete at the source. A later bar does."""
    for time, *prices in zip(*(column.tolist() for column in series.columns), strict=True):
        start = to_datetime(time)
        end = source.calendar.bar_end(start, stream.interval)
        if end is None or end > now:
            continue
        if to_datetime(series.time.item(-1)) >= end or now >= source.settled_at(end):
            values = dict(zip(("open", "high", "low", "close", "volume"), prices, strict=True))
            yield StreamBar(stream=stream, start=start, end=end, **values)


def _next_poll(source: Source, interval: str, latest: datetime, now: datetime) -> datetime:
    expected = source.calendar.next_bar_end(latest, interval) + _AFTER_A_CLOSE
    if expected > now:
        return expected
    retry = now + min(max((now - expected) / 2, _SOONEST_RETRY), _LATEST_RETRY)
    following = source.calendar.next_bar_end(now, interval) + _AFTER_A_CLOSE
    # A thinly traded symbol can lack its session's last bar, and is not asked for it all night.
    gave_up = now > source.settled_at(expected - _AFTER_A_CLOSE) + 10 * _LATEST_RETRY
    return following if gave_up and source.calendar.session(now).opens > now else retry
