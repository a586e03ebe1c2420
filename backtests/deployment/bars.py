"""The bars that a run has been through. Call these in the workspace's scope."""

from datetime import datetime

import numpy as np
from django.db.models import QuerySet
from django.utils import timezone

from agents.models import Run
from agents.runtime.replayed import replayed_timeline
from market.core.series import PRICE_COLUMNS, Series
from market.core.times import from_datetime, to_datetime
from market.models import StreamBar


def bars_of(run: Run) -> list[Series]:
    """From the last that had closed at its start. A symbol with none is left out."""
    symbols, account = run.context["symbols"], run.book.account
    if account.feed:
        found = [_series(symbol, rows) for symbol, rows in zip(symbols, _rows(run), strict=True)]
    else:
        timeline = replayed_timeline(run.workspace_id, account.id)
        stop = run.next_bar if run.ended_at else account.bars_played
        times = timeline.times[max(0, run.first_bar - 1) : stop]
        found = [
            series[series.time.searchsorted(times[0]) : series.time.searchsorted(times[-1] + 1)]
            for series in (timeline.series[symbol] for symbol in symbols if len(times))
        ]
    return [each for each in found if len(each)]


def began_at(run: Run) -> datetime:
    """By its account's clock."""
    if run.book.account.feed:
        return run.created_at
    times = replayed_timeline(run.workspace_id, run.book.account_id).times
    return to_datetime(times.item(max(0, run.first_bar - 1)))


def closing_times(run: Run) -> dict[int, int]:
    """On a feed: when the bar of each start closed."""
    pairs = (pair for rows in _rows(run) for pair in rows.values_list("start", "end"))
    return {from_datetime(start): from_datetime(end) for start, end in pairs}


def _rows(run: Run) -> list[QuerySet[StreamBar]]:
    found = []
    for stream_id in run.streams[: len(run.context["symbols"])]:
        bars = StreamBar.objects.filter(stream=stream_id).order_by("end")
        before = bars.filter(end__lte=run.created_at).last()
        since = before.end if before else run.created_at
        found.append(bars.filter(end__range=(since, run.ended_at or timezone.now())))
    return found


def _series(symbol: str, bars: QuerySet[StreamBar]) -> Series:
    rows = list(bars.values_list("start", *PRICE_COLUMNS))
    times = np.array([from_datetime(row[0]) for row in rows], np.int64)
    prices = np.array([row[1:] for row in rows], float).reshape(-1, len(PRICE_COLUMNS))
    return Series(symbol, times, *np.ascontiguousarray(prices.T))
