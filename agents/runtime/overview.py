"""Where each agent's books stand, for the roster and for REST."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from typing import Any
from uuid import UUID

from django.db.models.functions import Now

from agents.models import Agent, Run
from brokers import books
from brokers.by_symbol import book_by_symbol
from brokers.models import Book, Fill
from market.feeds.status import SymbolStatus, statuses
from risk.core.goals import in_words, state_of
from risk.core.watch import Watch
from risk.monitor import stakes

_OVERDUE = timedelta(seconds=15)
_MAX_MARKERS = 2_000
_MARKERS = {"buy": "long", "sell": "long_exit", "short": "short", "cover": "short_exit"}


@dataclass(frozen=True)
class Standing:
    book: Book
    equity: Decimal
    goals: list[dict[str, Any]]
    feeds: list[SymbolStatus]

    @property
    def has_quiet_feed(self) -> bool:
        return any(status.condition == "quiet" for status in self.feeds)

    @property
    def pnl(self) -> Decimal:
        return Decimal(self.equity - self.book.capital)

    @property
    def by_symbol(self) -> list[dict[str, Any]]:
        return book_by_symbol(self.book)


def standings(workspace_id: UUID, agents: Iterable[Agent]) -> dict[UUID, list[Standing]]:
    """In a fixed number of queries."""
    found, feeds = defaultdict(list), feeds_in_use(workspace_id)
    rows = Book.objects.within(workspace_id).filter(agent_id__in=[agent.id for agent in agents])
    rows = rows.select_related("guard", "account__replay").order_by("created_at")
    for book in rows.prefetch_related("positions", "account__quotes"):
        figures = Watch.from_json(book.guard.watch).figures(len(book.positions.all()))
        goals = [
            {**goal, "text": in_words(goal), "state": state_of(goal, figures)}
            for goal in book.guard.goals
        ]
        found[book.agent_id].append(Standing(book, books.equity_of(book), goals, feeds[book.id]))
    return found


def stalled_books(workspace_id: UUID) -> dict[str, set[UUID]]:
    feeds = feeds_in_use(workspace_id)
    quiet = {book for book in feeds if any(each.condition == "quiet" for each in feeds[book])}
    return {"overdue": _overdue_books(workspace_id), "quiet": quiet}


def _overdue_books(workspace_id: UUID) -> set[UUID]:
    """Those whose run no worker has ticked in time."""
    late = Run.objects.within(workspace_id).filter(ended_at=None, due_at__lt=Now() - _OVERDUE)
    return set(late.values_list("book_id", flat=True))


def feeds_in_use(workspace_id: UUID) -> dict[UUID, list[SymbolStatus]]:
    """By book: the symbols that it runs on, holds or has ordered. Nobody fetches the others."""
    running = Run.objects.within(workspace_id).filter(ended_at=None).exclude(streams=[])
    rows = running.values_list("book_id", "book__account__feed", "book__symbols")
    used = {(book_id, feed, symbol) for book_id, feed, symbols in rows for symbol in symbols}
    used |= {(stake.book_id, stake.feed, stake.symbol) for stake in stakes(workspace_id)}
    known, found = statuses({(feed, symbol) for _, feed, symbol in used}), defaultdict(list)
    for book_id, feed, symbol in sorted(used):
        found[book_id].append(known[feed, symbol])
    return found


def equity_history(book: Book) -> dict[str, Any]:
    """Each day's closing equity and return in percent, and the days of entries and exits."""
    watch = Watch.from_json(book.guard.watch)
    # The clock may move on between these reads, so each is cut at the day of the first.
    today = date.fromordinal(watch.day or 1)
    closes = list(book.days.filter(day__lt=today).order_by("day").values_list("day", "equity"))
    if watch.day:
        closes.append((today, watch.equity))
    before = [book.capital, *(equity for _, equity in closes)]
    days = [
        (day, float(equity), float(equity / previous - 1) * 100 if previous > 0 else 0)
        for (day, equity), previous in zip(closes, before, strict=False)
    ]
    fills = Fill.objects.filter(order__book=book, time__date__lte=today).order_by("-id")[
        :_MAX_MARKERS
    ]
    markers = {
        (time.date(), _MARKERS[action])
        for time, action in fills.values_list("time", "order__action")
    }
    return {"days": days, "markers": sorted(markers)}
