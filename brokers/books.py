"""Moves stored books in and out of the accounting core."""

from dataclasses import asdict, fields
from decimal import Decimal
from typing import Any

from brokers.core import book as core
from brokers.core.money import ZERO
from brokers.core.sizing import free_capital
from brokers.models import Book, BrokerAccount, ClosedTrade, Position
from market.core.times import from_datetime, to_datetime

_POSITION_FIELDS = [field.name for field in fields(core.Position)]


def load(book: Book) -> core.Book:
    positions = {}
    for row in book.positions.all():
        values = {name: getattr(row, name) for name in _POSITION_FIELDS}
        values["entry_time"] = from_datetime(row.entry_time)
        positions[row.symbol] = core.Position(**values)
    return core.Book(book.cash, positions)


def store(book: Book, state: core.Book, symbol: str) -> None:
    book.cash = state.cash
    book.save(update_fields=["cash"])
    key: dict[str, Any] = {"workspace_id": book.workspace_id, "book": book, "symbol": symbol}
    if held := state.positions.get(symbol):
        values = asdict(held) | {"entry_time": to_datetime(held.entry_time)}
        if not Position.objects.filter(**key).update(**values):
            Position.objects.create(**key | values)
    else:
        Position.objects.filter(**key).delete()


def store_trade(book: Book, trade: core.Trade) -> None:
    times = {"entry_time": to_datetime(trade.entry_time), "exit_time": to_datetime(trade.exit_time)}
    ClosedTrade.objects.create(workspace_id=book.workspace_id, book=book, **trade._asdict() | times)


def marks_of(account: BrokerAccount) -> dict[str, Decimal]:
    return {quote.symbol: quote.price for quote in account.quotes.all()}


def equity_of(book: Book) -> Decimal:
    return load(book).equity(marks_of(book.account))


def outside_the_books(account: BrokerAccount) -> Decimal:
    """The account's equity less that of its open books. A transfer changes only this."""
    if not account.is_paper:
        return Decimal(account.broker_equity - sum(map(equity_of, _open_books(account)), ZERO))
    taken = (book.capital - (book.cash if book.closed else 0) for book in account.books.all())
    return Decimal(account.deposit - sum(taken, ZERO))


def unallocated_cash(account: BrokerAccount) -> Decimal:
    """What a new book can have. At a real broker, positions taken by hand tie some up."""
    outside = outside_the_books(account)
    if account.is_paper:
        return outside
    marks, agents = marks_of(account), [b for b in _open_books(account) if not b.is_external]
    promised = sum((free_capital(load(book), marks) for book in agents), ZERO)
    return Decimal(max(ZERO, min(outside, account.broker_available - promised)))


def account_equity(account: BrokerAccount) -> Decimal:
    return outside_the_books(account) + sum(map(equity_of, _open_books(account)), ZERO)


def _open_books(account: BrokerAccount) -> list[Book]:
    return [book for book in account.books.all() if not book.closed]
