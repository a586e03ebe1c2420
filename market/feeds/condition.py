"""Whether a symbol's latest minute bar still says what its price is."""

from datetime import datetime, timedelta
from enum import StrEnum

from market.feeds.calendars import MINUTE, Calendar

# A price, or an entry that was decided on one, is stale after this long in a session.
STALE_AFTER = timedelta(minutes=3)
# How long a bar waits for the other symbols' bars of the same time.
PATIENCE = timedelta(seconds=20)


class Condition(StrEnum):
    CURRENT = "current"
    # Also a session's first minutes, until it has a bar.
    CLOSED = "closed"
    QUIET = "quiet"


def condition(calendar: Calendar, latest_start: datetime | None, now: datetime) -> Condition:
    opens = calendar.session(now).opens
    if latest_start is not None and latest_start >= opens:
        return Condition.QUIET if now - latest_start > MINUTE + STALE_AFTER else Condition.CURRENT
    return Condition.QUIET if now - opens > STALE_AFTER else Condition.CLOSED


def is_stale(calendar: Calendar, decided_at: datetime, now: datetime) -> bool:
    """What is decided while the market is closed starts to age at the next open."""
    return now - max(decided_at, calendar.session(decided_at).opens) > STALE_AFTER
