"""A replay account's clock. Call these under the trading lock."""

from datetime import datetime, timedelta
from decimal import Decimal

import numpy as np
from django.utils import timezone
from numpy.typing import NDArray

from accounts.statements import select
from brokers import books
from brokers.core.fills import Bar, level_bounds
from brokers.core.intents import Intent
from brokers.core.money import to_decimal
from brokers.core.orders import OPEN
from brokers.models import BrokerAccount, Origin, PaperPosition, Position, Quote
from brokers.paper import busy_from
from market.core.timeline import Timeline
from market.core.times import to_datetime
from risk.admission import propose
from risk.breakers import mark_books, mark_books_through
from risk.decisions import take_back
from risk.dispatch import settle_cancellations
from risk.executors.ending import end_executors
from risk.executors.running import advance
from risk.executors.state import active_on
from risk.opening import play_bars
from risk.settlement import reconcile

# How far the clock may run to make up for a late start, so that a pause causes no rush.
_CATCH_UP = timedelta(seconds=0.25)
_LONGEST_STRETCH = 250
# A short book's bars are played singly once it has less than this share of its cash as equity.
_NEAR_RUIN = 1e-6


def play_next_bar(account: BrokerAccount, timeline: Timeline) -> None:
    """Orders fill at its open, levels are checked, and the books are marked at its close."""
    step = account.bars_played
    bars = [
        Bar(symbol, *(column.item(row) for column in series.columns[1:]))
        for symbol, series in timeline.series.items()
        if (row := timeline.row_at(symbol, step)) is not None
    ]
    _move_clock(account, timeline, 1)
    orders = books.open_orders(account.id) if len(timeline.series) > 1 else []
    if not (play_bars(account, account.clock, bars, orders) and reconcile(account)):
        mark_books(account, _marks(timeline, step))
    advance(account)


def quiet_bars_due(account: BrokerAccount, timeline: Timeline) -> int:
    """How many of the next bars are due already, and can fill nothing and ruin nobody."""
    if account.next_bar_at is None:
        return 0
    due = int((timezone.now() - _due_since(account)).total_seconds() * account.bars_per_second) + 1
    if due < 2 or account.orders.filter(status__in=OPEN).exists() or active_on(account.id):
        return 0
    start = account.bars_played
    next_end = min(step for step in timeline.last_steps.values() if step >= start)
    stop = min(start + min(due, _LONGEST_STRETCH), next_end + 1)
    eventful = np.zeros(stop - start, dtype=bool)
    positions = select(PaperPosition, "account_id = %s", account.id)
    for book in account.books.filter(closed=False) if positions else ():
        equity = np.full(stop - start, float(book.cash))
        own = [held for held in positions if held.book == str(book.id)]
        for held in own:
            touched, closes = _outlook(held, timeline, start, stop)
            eventful |= touched
            equity += held.direction * float(held.quantity) * closes
        if own:
            eventful |= equity <= abs(float(book.cash)) * _NEAR_RUIN
    return int(eventful.argmax()) if eventful.any() else stop - start


def play_quiet_bars(account: BrokerAccount, timeline: Timeline, count: int) -> None:
    """All at once. The books are still marked, and their breakers reviewed, at each."""
    steps = range(account.bars_played, account.bars_played + count)
    _move_clock(account, timeline, count)
    mark_books_through(
        account, [(to_datetime(timeline.times.item(s)).date(), _marks(timeline, s)) for s in steps]
    )


def retire_ended_symbols(account: BrokerAccount, timeline: Timeline) -> bool:
    """Those whose data ends here while others' goes on. True if it queued the closing of any."""
    latest = account.bars_played - 1
    ended = [symbol for symbol, step in timeline.last_steps.items() if step == latest]
    if not ended or account.bars_played == len(timeline):
        return False
    end_executors(account.books.all(), "Its symbol's data ended", symbol__in=ended)
    for order in account.orders.filter(status__in=OPEN, symbol__in=ended):
        take_back(order, f"The data of {order.symbol} ended")
    settle_cancellations(account)
    positions = Position.objects.filter(book__account=account, symbol__in=ended)
    closing = sorted(positions, key=lambda held: ended.index(held.symbol))
    for held in closing:
        intent = Intent(held.exit_action, exit_reason="end_of_data")
        propose(held.book, held.symbol, intent, Origin.SYSTEM)
    if not closing:
        account.quotes.filter(symbol__in=ended).delete()  # The gate refuses what has no price.
    return bool(closing)


def _outlook(
    held: PaperPosition, timeline: Timeline, start: int, stop: int
) -> tuple[NDArray[np.bool_], NDArray[np.float64]]:
    """For each step: whether the broker may act on the position, and its latest close."""
    series, times = timeline.series[held.symbol], timeline.times[start:stop]
    rows = series.time.searchsorted(times, "right") - 1
    opens, (below, above) = series.open[rows], level_bounds(held)
    acts = np.minimum(series.low[rows], opens) <= below
    acts |= np.maximum(series.high[rows], opens) >= above
    acts |= times >= busy_from(held)
    return acts & (series.time[rows] == times), series.close[rows]


def _marks(timeline: Timeline, step: int) -> dict[str, Decimal]:
    return {symbol: to_decimal(close) for symbol, close in timeline.closes(step).items()}


def _due_since(account: BrokerAccount) -> datetime:
    now = timezone.now()
    return max(account.next_bar_at or now, now - _CATCH_UP)


def _move_clock(account: BrokerAccount, timeline: Timeline, count: int) -> None:
    start = account.bars_played
    account.bars_played += count
    account.played_to = to_datetime(timeline.times.item(account.bars_played - 1))
    account.next_bar_at = _due_since(account) + timedelta(seconds=count / account.bars_per_second)
    account.save(update_fields=["bars_played", "played_to", "next_bar_at"])
    for symbol in timeline.series:
        if len(played := timeline.between(symbol, start, account.bars_played)):
            time, *_, close, volume = (column.item(-1) for column in played.columns)
            key = {"workspace_id": account.workspace_id, "account": account, "symbol": symbol}
            quote = {"price": to_decimal(close), "time": to_datetime(time), "volume": volume}
            if not Quote.objects.filter(**key).update(**quote):
                Quote.objects.create(**key, **quote)
