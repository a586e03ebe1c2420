"""Plays one timestamp's bars at the paper broker. Call it under the trading lock."""

from collections.abc import Sequence
from datetime import datetime
from functools import partial

from accounts.statements import select, update
from brokers import books
from brokers.core.fills import Bar
from brokers.core.money import to_decimal
from brokers.core.orders import Status
from brokers.models import Book, BrokerAccount, Order
from brokers.paper import PaperBroker
from market.core.times import from_datetime
from risk.admission import admit_at_the_open
from risk.breakers import mark_books_through, with_guard
from risk.dispatch import claim, send
from risk.settlement import reconcile


def play_bars(
    account: BrokerAccount, start: datetime, bars: Sequence[Bar], orders: Sequence[Order]
) -> bool:
    """In a backtest's order. The quotes are at these bars' closes. False if nothing changed.

    `orders` must include the open ones that wait to be sized.
    """
    symbols = {bar.symbol for bar in bars}
    due = [o for o in orders if o.is_unsized and o.symbol in symbols and o.time <= start]
    places: dict[tuple[str, str], int] = {}
    if len(bars) > 1:
        for book in select(Book, "account_id = %s AND NOT closed", account.id):
            places |= {(str(book.id), symbol): n for n, symbol in enumerate(book.symbols)}
    due.sort(key=lambda order: places.get((str(order.book_id), order.symbol), 0))
    broker = PaperBroker(account)
    enter = partial(_enter, account, broker, start, bars, due) if due else None
    return broker.play(from_datetime(start), bars, places, enter)


def _enter(
    account: BrokerAccount,
    broker: PaperBroker,
    start: datetime,
    bars: Sequence[Bar],
    due: Sequence[Order],
) -> None:
    """Each is sized and judged on the opening prices and the fills before it, and nothing later."""
    _quote(account, {bar.symbol: bar.open for bar in bars})
    marks = books.marks_of(account)
    reconcile(account, marking=False)
    for order in due:
        order.refresh_from_db()
        if order.status != Status.WAITING:
            continue
        mark_books_through(account, [(start.date(), marks)], only=order.book_id)
        order.book, order.account = with_guard(books.fresh_book(order.book_id)), account
        if admit_at_the_open(order) and claim(order):
            send(broker, order)
            reconcile(account, marking=False)
    _quote(account, {bar.symbol: bar.close for bar in bars})


def _quote(account: BrokerAccount, prices: dict[str, float]) -> None:
    quotes = books.quotes_of(account.id)
    for symbol, price in prices.items():
        quotes[symbol].price = to_decimal(price)
        update(quotes[symbol], "price")
