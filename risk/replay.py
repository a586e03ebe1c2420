"""A replay account's clock. Call these under the trading lock."""

from datetime import datetime, timedelta

import numpy as np
from django.utils import timezone

from brokers import books
from brokers.core.fills import Bar, level_bounds
from brokers.core.money import to_decimal
from brokers.core.orders import OPEN
from brokers.models import BrokerAccount, Quote
from brokers.paper import PaperBroker
from market.core.series import Series
from market.core.times import to_datetime
from risk.breakers import mark_books, mark_books_through
from risk.settlement import reconcile

# How far the clock may run to make up for a late start, so that a pause causes no rush.
_CATCH_UP = timedelta(seconds=0.25)
_LONGEST_STRETCH = 250
# A short book's bars are played singly once it has less than this share of its cash as equity.
_NEAR_RUIN = 1e-6


def play_next_bar(account: BrokerAccount, series: Series) -> None:
    """Orders fill at its open, levels are checked, and the books are marked at its close."""
    time, *prices, _ = (column.item(account.bars_played) for column in series.columns)
    bar = Bar(series.symbol, *prices)
    _move_clock(account, series, 1)
    marked = PaperBroker(account).play(time, bar) and reconcile(account)
    if not marked:
        mark_books(account, {bar.symbol: to_decimal(bar.close)})


def quiet_bars_due(account: BrokerAccount, series: Series) -> int:
    """How many of the next bars are due already, and can fill nothing and ruin nobody."""
    if account.next_bar_at is None:
        return 0
    due = int((timezone.now() - _due_since(account)).total_seconds() * account.bars_per_second) + 1
    if due < 2 or account.orders.filter(status__in=OPEN).exists():
        return 0
    ahead = series[account.bars_played : account.bars_played + min(due, _LONGEST_STRETCH)]
    eventful = np.zeros(len(ahead), dtype=bool)
    for book in account.books.filter(closed=False):
        for held in books.load(book).positions.values():
            below, above = level_bounds(held)
            eventful |= np.minimum(ahead.low, ahead.open) <= below
            eventful |= np.maximum(ahead.high, ahead.open) >= above
            equity = float(book.cash) + float(held.signed_quantity) * ahead.close
            eventful |= equity <= abs(float(book.cash)) * _NEAR_RUIN
    return int(eventful.argmax()) if eventful.any() else len(ahead)


def play_quiet_bars(account: BrokerAccount, series: Series, count: int) -> None:
    """All at once. The books are still marked, and their breakers reviewed, at each."""
    played = series[account.bars_played : account.bars_played + count]
    _move_clock(account, series, count)
    closes = zip(played.time.tolist(), played.close.tolist(), strict=True)
    mark_books_through(
        account, [(to_datetime(t).date(), {series.symbol: to_decimal(c)}) for t, c in closes]
    )


def _due_since(account: BrokerAccount) -> datetime:
    now = timezone.now()
    return max(account.next_bar_at or now, now - _CATCH_UP)


def _move_clock(account: BrokerAccount, series: Series, count: int) -> None:
    account.bars_played += count
    latest = account.bars_played - 1
    account.played_to = to_datetime(series.time.item(latest))
    account.next_bar_at = _due_since(account) + timedelta(seconds=count / account.bars_per_second)
    account.save(update_fields=["bars_played", "played_to", "next_bar_at"])
    key = {"workspace_id": account.workspace_id, "account": account, "symbol": series.symbol}
    quote = {"price": to_decimal(series.close.item(latest)), "time": account.clock}
    if not Quote.objects.filter(**key).update(**quote):
        Quote.objects.create(**key, **quote)
