"""A replay account's clock. Call these under the trading lock."""

from datetime import timedelta

from django.utils import timezone

from brokers import books
from brokers.core.fills import Bar
from brokers.core.money import to_decimal
from brokers.core.orders import OPEN
from brokers.models import Book, BrokerAccount, Quote
from brokers.paper import PaperBroker
from market.core.series import Series
from market.core.times import to_datetime
from risk.breakers import mark_books
from risk.manual import flatten_book
from risk.settlement import reconcile

# How far the clock may run to make up for a late start, so that a pause causes no rush.
_CATCH_UP = timedelta(seconds=0.25)


def play_next_bar(account: BrokerAccount, series: Series) -> None:
    """Orders fill at its open, levels are checked, and the books are marked at its close."""
    time, *prices, _ = (column.item(account.bars_played) for column in series.columns)
    bar, now = Bar(series.symbol, *prices), timezone.now()
    account.bars_played += 1
    account.clock = to_datetime(time)
    pace = timedelta(seconds=1 / account.bars_per_second)
    account.next_bar_at = max(account.next_bar_at or now, now - _CATCH_UP) + pace
    account.save(update_fields=["bars_played", "clock", "next_bar_at"])
    key = {"workspace_id": account.workspace_id, "account": account, "symbol": bar.symbol}
    quote = {"price": to_decimal(bar.close), "time": account.clock}
    if not Quote.objects.filter(**key).update(**quote):
        Quote.objects.create(**key, **quote)
    broker = PaperBroker(account)
    if broker.play(time, bar):
        reconcile(account, broker)
    mark_books(account, {bar.symbol: to_decimal(bar.close)})


def liquidate_ruined(account: BrokerAccount) -> list[Book]:
    """Queue the closing of each book that is short and has no equity left."""
    short = account.books.filter(positions__direction__lt=0).distinct()
    ruined = [book for book in short if books.equity_of(book) <= 0]
    for book in ruined:
        book.orders.filter(status__in=OPEN).update(cancel_requested=True)
        flatten_book(book, "liquidated")
    return ruined
