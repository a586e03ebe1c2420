"""When a market trades, and so when each of its bars closes. All times are UTC."""

import math
from bisect import bisect_right
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import NamedTuple
from zoneinfo import ZoneInfo

MINUTE = timedelta(minutes=1)
DAY = timedelta(days=1)
INTERVALS = {
    "1m": MINUTE,
    "5m": 5 * MINUTE,
    "15m": 15 * MINUTE,
    "30m": 30 * MINUTE,
    "1h": 60 * MINUTE,
    "4h": 240 * MINUTE,
    "1d": DAY,
}


class Session(NamedTuple):
    opens: datetime
    closes: datetime


_FOREVER = Session(datetime(1970, 1, 1, tzinfo=UTC), datetime(9000, 1, 1, tzinfo=UTC))


class Calendar:
    """A market that never closes."""

    def session(self, moment: datetime) -> Session:
        """The one that is under way, or else the next."""
        return _FOREVER

    def bar_end(self, start: datetime, interval: str) -> datetime | None:
        """None if no bar can start then."""
        opens, closes = self.session(start)
        length = INTERVALS[interval]
        if start < opens or (start - opens) % length:
            return None
        return min(start + length, closes)

    def next_bar_end(self, after: datetime, interval: str) -> datetime:
        opens, closes = self.session(after)
        length = INTERVALS[interval]
        return min(opens + (max(after - opens, timedelta(0)) // length + 1) * length, closes)

    def bars_back(self, moment: datetime, interval: str, count: int) -> datetime:
        """A time from which at least this many bars have closed."""
        return moment - (count + 1) * INTERVALS[interval]


class ExchangeCalendar(Calendar):
    """A daily bar starts at midnight UTC of its session's date, as in a price file."""

    def __init__(self, name: str) -> None:
        self._name = name

    def session(self, moment: datetime) -> Session:
        sessions, place = self._find(moment)
        return sessions[place]

    def bar_end(self, start: datetime, interval: str) -> datetime | None:
        if interval != "1d":
            return super().bar_end(start, interval)
        closes = self.session(start).closes
        return closes if closes.date() == start.date() else None

    def bars_back(self, moment: datetime, interval: str, count: int) -> datetime:
        sessions, place = self._find(moment)
        while count > 0 and place > 0:
            place -= 1
            opens, closes = sessions[place]
            count -= math.ceil((closes - opens) / INTERVALS[interval])
        return sessions[place].opens.replace(hour=0, minute=0)

    def _find(self, moment: datetime) -> tuple[list[Session], int]:
        sessions = _sessions(self._name, max(moment.year, datetime.now(UTC).year) + 1)
        return sessions, bisect_right(sessions, moment, key=lambda session: session.closes)


class WeeklyCalendar(Calendar):
    """`hours` are seconds from Sunday 00:00 in the zone. It knows of no holidays."""

    def __init__(self, hours: tuple[tuple[int, int], ...], zone: str) -> None:
        self._hours, self._zone = sorted(hours), ZoneInfo(zone)

    def session(self, moment: datetime) -> Session:
        today = moment.astimezone(self._zone).replace(hour=0, minute=0, second=0, microsecond=0)
        sunday = today - today.isoweekday() % 7 * DAY
        sessions: list[Session] = []
        for week in (sunday - 7 * DAY, sunday, sunday + 7 * DAY):
            for span in self._hours:
                opens, closes = ((week + timedelta(seconds=s)).astimezone(UTC) for s in span)
                if sessions and sessions[-1].closes >= opens:
                    opens = sessions.pop().opens
                sessions.append(Session(opens, closes))
        return next(each for each in sessions if each.closes > moment)


@lru_cache(maxsize=4)
def _sessions(name: str, last_year: int) -> list[Session]:
    import exchange_calendars

    schedule = exchange_calendars.get_calendar(name, "2000-01-01", f"{last_year}-12-31").schedule
    return list(map(Session, *(schedule[each].dt.to_pydatetime() for each in ("open", "close"))))
