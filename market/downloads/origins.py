"""The sources that a workspace can download from, and how gently to ask each."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from uuid import UUID

from django.utils import timezone

from market.feeds.calendars import DAY, INTERVALS
from market.feeds.sources import SOURCES, Source, Yahoo, source_of

TASK = "market.download"
# The exchange calendars begin then.
_CALENDARS_BEGIN = datetime(2000, 1, 1, tzinfo=UTC)
_LONGEST_CLOSURE = 5 * DAY


@dataclass(frozen=True, kw_only=True)
class Origin:
    key: str
    label: str
    feed: str
    # Says whose prices they are, on what terms, and whether they are adjusted.
    credit: str
    # Whether a split changes the source's past prices.
    rescales: bool = False
    never_closes: bool = False
    # Whether a fetch gives the next bars there are, even if they lie beyond its period.
    reads_on: bool = False
    reach_days: Mapping[str, int] = field(default_factory=dict)
    page_bars: int = 999
    longest_page: timedelta = 36_500 * DAY
    pause_seconds: float = 0.25
    task: str = TASK

    @property
    def source(self) -> Source:
        return source_of(self.feed)

    def earliest(self, interval: str) -> datetime:
        if interval not in self.reach_days:
            return _CALENDARS_BEGIN
        moment = timezone.now() - self.reach_days[interval] * DAY
        return moment.replace(hour=0, minute=0, second=0, microsecond=0) + DAY

    def page_span(self, interval: str) -> timedelta:
        return min(self.page_bars * INTERVALS[interval], self.longest_page)

    def usual_gap(self, interval: str) -> timedelta:
        """The longest time between two bars that does not show that some are missing."""
        return INTERVALS[interval] if self.never_closes else _LONGEST_CLOSURE


# Each gives a workspace's own. `brokers` adds one for linked accounts.
providers: list[Callable[[UUID], list[Origin]]] = []


def origins_of(workspace_id: UUID) -> dict[str, Origin]:
    public = [_public(key, source) for key, source in SOURCES.items()]
    own = [origin for provide in providers for origin in provide(workspace_id)]
    return {origin.key: origin for origin in (*public, *own)}


def _public(key: str, source: Source) -> Origin:
    if isinstance(source, Yahoo):
        return Origin(
            key=key,
            label=source.label,
            feed=key,
            credit="From Yahoo, for personal use only. Adjusted for splits, but not for dividends.",
            rescales=True,
            reach_days=source.REACH_DAYS,
            page_bars=10_080,  # A week of minutes, which is one request.
            pause_seconds=1,
        )
    credit = f"From {source.name}. Prices are as traded, not adjusted."
    return Origin(
        key=key, label=source.label, feed=key, credit=credit, never_closes=True, reads_on=True
    )
