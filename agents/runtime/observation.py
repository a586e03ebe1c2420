"""What a run on a feed has yet to see. Like the lease's, these statements are on every tick."""

from datetime import datetime, timedelta
from decimal import Decimal
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple
from uuid import UUID

from django.utils import timezone

from accounts.tenancy import Statement
from agents.models import Run
from agents.runtime.lease import Rest
from agents.sandbox.session import AgentBar
from brokers.core.fills import Bar, touches_a_level
from brokers.models.orders import IS_OPEN
from market.core.times import from_datetime, to_datetime
from market.feeds.condition import PATIENCE
from market.feeds.sources import UnknownSymbol, source_of
from market.feeds.streams import scope_of
from market.models import StreamBar

_BARS_PER_TICK = 1_000

_POLL_SECONDS = 1
# The sweep wakes a run this long after its bar was due, in case the feed's wake-up was lost.
_FALLBACK_SECONDS = 20
# A source that has given no history by then fails the run: it may not know the symbol.
_TIME_TO_START = timedelta(minutes=2)

_STREAMS = """
    SELECT id, source, symbol, interval, closed_through, received_at, answered >= asked, error,
        is_unknown, workspace_id
    FROM market_stream
    WHERE id IN (SELECT jsonb_array_elements(streams)::bigint FROM agents_run WHERE id = %s)
"""
_BOOK = f"""
    WITH own AS (SELECT book_id FROM agents_run WHERE id = %s)
    SELECT 'position', symbol, direction, stop_loss, take_profit FROM brokers_position
        WHERE book_id = (TABLE own) AND coalesce(stop_loss, take_profit) IS NOT NULL
    UNION ALL SELECT 'notice', '', 0, NULL, NULL FROM risk_notice WHERE book_id = (TABLE own)
    UNION ALL SELECT 'order', symbol, 0, NULL, NULL FROM brokers_order
        WHERE book_id = (TABLE own) AND {IS_OPEN}
"""


class StreamState(NamedTuple):
    id: int
    source: str
    symbol: str
    interval: str
    closed_through: datetime | None
    received_at: datetime | None
    has_history: bool
    error: str
    is_unknown: bool
    workspace_id: UUID | None


class _Stake(NamedTuple):
    kind: str
    symbol: str
    direction: int
    stop_loss: Decimal | None
    take_profit: Decimal | None


class Step(NamedTuple):
    """The bars that closed at one time, by their symbols' places in the run's list."""

    end: datetime
    bars: dict[int, AgentBar]


class Observation:
    @staticmethod
    def reading(run_id: UUID) -> list[Statement]:
        return [(_STREAMS, [run_id]), (_BOOK, [run_id])]

    def __init__(self, run: Run, streams: list[tuple], stakes: list[tuple]) -> None:
        """From the rows that `reading` gives."""
        states = {row[0]: StreamState(*row) for row in streams}
        self._stakes = [_Stake(*row) for row in stakes]
        self._all = [states[stream_id] for stream_id in run.streams]
        self.streams = self._all[: len(run.context["symbols"])]
        self._run, self.calendar = run, source_of(self.streams[0].source).calendar
        if not run.places and all(stream.has_history for stream in self._all):
            run.places = [_before_warm_up(run, stream) for stream in self.streams]
        self.steps: list[Step] = []
        # There are bars that this tick leaves for the next.
        self.has_more = False
        if run.places:
            self._gather(run.places)

    def require_known_symbols(self) -> None:
        """At the start. One that is delisted later has a quiet feed."""
        run = self._run
        is_late = not run.places and timezone.now() - run.created_at > _TIME_TO_START
        for stream in self._all:
            if stream.error and not run.calls and (stream.is_unknown or is_late):
                raise UnknownSymbol(f"{stream.error}.")

    @property
    def has_notices(self) -> bool:
        return bool(self.steps) and any(stake.kind == "notice" for stake in self._stakes)

    @property
    def may_have_fills(self) -> bool:
        """Whether these bars may fill something that the account has not played yet."""
        # A stop that the cap left unfinished goes on filling at any price.
        is_capped = "max_volume_share" in self._run.context
        return any(
            stake.kind == "order"
            or (stake.kind == "position" and is_capped)
            or (stake.symbol == bar.symbol and touches_a_level(stake, Bar(bar.symbol, *bar[1:5])))
            for stake in self._stakes
            for step in self.steps
            for bar in step.bars.values()
        )

    def rest(self) -> Rest:
        """Once the run's places have moved past the steps."""
        places, now = self._run.places, timezone.now()
        if not places or self.has_more:
            return Rest(0 if self.steps else _POLL_SECONDS)
        interval = self.streams[0].interval
        latest = max(to_datetime(max(places)), self._run.created_at)
        # A symbol whose bar is missing holds up nothing, but wakes the run when it comes.
        awaits = self.calendar.next_bar_end(to_datetime(min(places)), interval)
        expected = self.calendar.next_bar_end(latest, interval)
        seconds = (expected - now).total_seconds()
        # Woken by another stream: the bar's own wake-up may have come during this tick.
        if not self.steps and -_FALLBACK_SECONDS < seconds <= 0:
            return Rest(_POLL_SECONDS)
        return Rest(max(0, seconds) + _FALLBACK_SECONDS, awaits)

    def pass_by(self, step: Step) -> None:
        for index in step.bars:
            self._run.places[index] = from_datetime(step.end)

    def _gather(self, places: list[int]) -> None:
        unfed, limits = [], []
        for index, (stream, place) in enumerate(zip(self.streams, places, strict=True)):
            if stream.closed_through and stream.closed_through > to_datetime(place):
                bars = _bars_between(
                    stream.id, stream.workspace_id, stream.symbol, place, stream.closed_through
                )
                unfed += [(end, index, bar) for end, bar in bars]
                if len(bars) == _BARS_PER_TICK:
                    limits.append(bars[-1][0])
        for end, together in groupby(sorted(unfed), lambda row: row[0]):
            step = Step(end, {index: bar for _, index, bar in together})
            if any(end > limit for limit in limits) or self._awaits_others(step):
                self.has_more = True
                return
            self.steps.append(step)
        self.has_more = bool(limits)

    def _awaits_others(self, step: Step) -> bool:
        if all(each.closed_through and each.closed_through >= step.end for each in self._all):
            return False
        arrived = [self.streams[index] for index in step.bars]
        long_ago = timezone.now() - PATIENCE
        return all(
            each.closed_through == step.end and each.received_at and each.received_at > long_ago
            for each in arrived
        )


def _before_warm_up(run: Run, stream: StreamState) -> int:
    ends = StreamBar.objects.filter(stream=stream.id, end__lte=run.created_at).order_by("-end")
    before = ends.values_list("end", flat=True)[run.warmup_bars : run.warmup_bars + 1]
    with scope_of(stream.workspace_id):
        return from_datetime(before[0]) if before else 0


@lru_cache(maxsize=256)
def _bars_between(
    stream_id: int, workspace_id: UUID | None, symbol: str, after: int, through: datetime
) -> list[tuple[datetime, AgentBar]]:
    """Cached, because every follower of a stream asks for the same bar."""
    rows = StreamBar.objects.filter(stream=stream_id, end__gt=to_datetime(after), end__lte=through)
    columns = ("end", "start", "open", "high", "low", "close", "volume")
    with scope_of(workspace_id):
        found = list(rows.order_by("end").values_list(*columns)[:_BARS_PER_TICK])
    return [
        (end, AgentBar._make((start.isoformat(), *rest, symbol))) for end, start, *rest in found
    ]
