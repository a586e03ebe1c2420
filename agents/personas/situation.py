"""All that a persona may know when it decides. A run, a backtest and a debate each make one."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from decimal import Decimal

from brokers.core.book import Book
from brokers.core.terms import Terms
from market.context.news_sources import NewsSource
from market.core.series import Series
from market.feeds.calendars import DAY
from risk.core.envelope import Envelope
from risk.core.goals import Goal
from risk.core.watch import Watch

HISTORY_BARS = 250
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3_600, "d": 86_400, "w": 604_800, "mo": 2_419_200}


@dataclass(frozen=True)
class Situation:
    # The account's time, which memories follow, and the time up to which news is known.
    clock: datetime
    as_of: datetime
    interval: str
    # Closed bars of each symbol that it trades, the last `HISTORY_BARS` at most.
    history: Mapping[str, Series]
    # Of those symbols and of every position. A symbol that has none yet is left out.
    prices: Mapping[str, Decimal]
    book: Book
    terms: Terms
    watch: Watch
    envelopes: Sequence[Envelope] = ()
    goals: Sequence[Goal] = ()
    breaker: str = ""
    # The symbol and action of each order that is open or waits for approval.
    unfilled: Sequence[tuple[str, str]] = ()
    # The account's own news, if its broker has any.
    news_source: NewsSource | None = None

    @property
    def symbols(self) -> list[str]:
        return [symbol for symbol in self.history if symbol in self.prices]


def length_of(interval: str) -> timedelta | None:
    """A month counts as its shortest."""
    parts = re.fullmatch(r"([\d.]+)([a-z]+)", interval)
    return timedelta(seconds=float(parts[1]) * _SECONDS[parts[2]]) if parts else None


def news_horizon(bar_start: datetime, interval: str, terms: Terms) -> datetime:
    """On past prices, how late a decision on this bar may read.

    Files stamp a daily or longer bar at its start or its close, so it reads to the end of that UTC
    day. That is hours after the closing price, so a fill at that price reads none of the day.
    """
    length = length_of(interval)
    if length is None or terms.fill == "close":
        return bar_start
    midnight = bar_start.astimezone(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
    return bar_start + length if length < DAY else midnight + DAY
