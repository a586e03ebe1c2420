"""Moves stored books in and out of the accounting core."""

from collections.abc import Iterable
from dataclasses import fields
from decimal import Decimal
from uuid import UUID

from accounts.statements import insert, save, select, update
from brokers.core import book as core
from brokers.core.money import ZERO
from brokers.core.sizing import free_capital
from brokers.models import Book, BrokerAccount, ClosedTrade, Order, Position, Quote
from brokers.models.orders import IS_OPEN
from market.core.times import from_datetime, to_datetime

_POSITION_FIELDS = [field.name for field in fields(core.Position)]


def fresh_account(account_id: UUID) -> BrokerAccount:
    [account] = select(BrokerAccount, "id = %s", account_id)
    return account


def fresh_book(book_id: UUID, account: BrokerAccount | None = None) -> Book:
    """With its account, which is read too unless it is given."""
    [book] = select(Book, "id = %s", book_id)
    book.account = account or fresh_account(book.account_id)
    return book


def open_orders(account_id: UUID) -> list[Order]:
    return select(Order, f"account_id = %s AND {IS_OPEN} ORDER BY created_at", account_id)


def quotes_of(account_id: UUID) -> dict[str, Quote]:
    return {quote.symbol: quote for quote in select(Quote, "account_id = %s", account_id)}


def load(book: Book, rows: Iterable[Position] | None = None) -> core.Book:
    """`rows` are its positions, where they have been fetched with other books'."""
    positions = {}
    for row in select(Position, "book_id = %s", book.id) if rows is None else rows:
        values = {name: getattr(row, name) for name in _POSITION_FIELDS}
        values["entry_time"] = from_datetime(row.entry_time)
        positions[row.symbol] = core.Position(**values)
    return core.Book(book.cash, positions)


def store(book: Book, state: core.Book, symbol: str) -> None:
    book.cash = state.cash
    update(book, "cash")
    new = Position(workspace_id=book.workspace_id, book=book)
    [row] = select(Position, "book_id = %s AND symbol = %s", book.id, symbol) or [new]
    if held := state.positions.get(symbol):
        for name in _POSITION_FIELDS:
            setattr(row, name, getattr(held, name))
        row.entry_time = to_datetime(held.entry_time)
        save(row, *_POSITION_FIELDS)
    elif row is not new:
        row.delete()


def store_trade(book: Book, trade: core.Trade) -> None:
    times = {"entry_time": to_datetime(trade.entry_time), "exit_time": to_datetime(trade.exit_time)}
    insert(ClosedTrade(workspace_id=book.workspace_id, book=book, **trade._asdict() | times))


def marks_of(account: BrokerAccount) -> dict[str, Decimal]:
    return {quote.symbol: quote.price for quote in account.quotes.all()}


def equity_of(book: Book) -> Decimal:
    return load(book, book.positions.all()).equity(marks_of(book.account))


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
    promised = sum((free_capital(load(book, book.positions.all()), marks) for book in agents), ZERO)
    return Decimal(max(ZERO, min(outside, account.broker_available - promised)))


def account_equity(account: BrokerAccount) -> Decimal:
    return outside_the_books(account) + sum(map(equity_of, _open_books(account)), ZERO)


def _open_books(account: BrokerAccount) -> list[Book]:
    return [book for book in account.books.all() if not book.closed]
