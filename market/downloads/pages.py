"""A download's bars: those to fetch next, and those in hand."""

from datetime import datetime

from django.db.models import QuerySet
from django.utils import timezone

from market.core.series import Series
from market.core.times import from_datetime, to_datetime
from market.downloads.models import Download
from market.downloads.origins import Origin
from market.feeds.calendars import DAY, INTERVALS
from market.feeds.sources import Source
from market.models import DatasetChunk

_COMPARED_BARS = 5


def fetch_page(download: Download, origin: Origin) -> tuple[Series, datetime]:
    """The next closed bars, and the time from which to go on."""
    source, interval, now = origin.source, download.interval, timezone.now()
    start = download.reached
    stop = min(start + origin.page_span(interval), download.end)
    if source.settled_at(stop) > now:
        stop = download.end  # Only a later bar would show that this page's last one has closed.
    fetched = source.fetch(download.symbol, interval, start, stop)
    limit = download.end if origin.reads_on else stop
    page = _between(_closed(fetched, source, interval, now), start, limit)
    if origin.reads_on and stop < download.end:
        if not page:
            return page, download.end
        stop = max(stop, to_datetime(page.time.item(-1)) + INTERVALS[interval])
    return page, stop


def fetch_again(download: Download, origin: Origin, bars: Series) -> Series:
    stop = to_datetime(bars.time.item(-1)) + INTERVALS[download.interval]
    start = max(to_datetime(bars.time.item(0)), stop - origin.page_span(download.interval))
    return origin.source.fetch(download.symbol, download.interval, start, stop)


def longest_held(download: Download) -> Series:
    """A few bars that came before all the others did, so any rescaling since shows in them."""
    stored, fetched = _packs(download)
    pack = stored.last() or fetched.first()
    assert pack is not None
    return Series.unpack(download.symbol, [bytes(pack)])[-_COMPARED_BARS:]


def all_in_hand(download: Download) -> Series:
    packs = [bytes(pack) for each in _packs(download) for pack in each]
    return Series.unpack(download.symbol, packs)


def _packs(download: Download) -> tuple[QuerySet, QuerySet]:
    """Those of the version that it adds to, and its own."""
    stored = DatasetChunk.objects.filter(dataset=download.extends_id)
    return (
        stored.order_by("number").values_list("data", flat=True),
        download.pages.order_by("id").values_list("data", flat=True),
    )


def _between(series: Series, start: datetime, stop: datetime) -> Series:
    first, after = series.time.searchsorted([from_datetime(start), from_datetime(stop)])
    return series[first:after]


def _closed(series: Series, source: Source, interval: str, now: datetime) -> Series:
    """Our clock alone does not show that a bar is complete at the source. A later bar does."""

    def has_closed(start: datetime) -> bool:
        if interval == "1d" and start < now - 7 * DAY:
            return True  # It may be older than the calendar.
        end = source.calendar.bar_end(start, interval)
        if end is None or end > now:
            return False
        return series.time.item(-1) >= from_datetime(end) or now >= source.settled_at(end)

    rows = [row for row, time in enumerate(series.time.tolist()) if has_closed(to_datetime(time))]
    return Series(series.symbol, *(column[rows] for column in series.columns))
