"""What our books have on a linked account, in a few prepared statements."""

from accounts.statements import select
from brokers.books import open_orders
from brokers.models import Book, BrokerAccount, Difference, Listing, Position

_OF_THE_ACCOUNT = "book_id IN (SELECT id FROM brokers_book WHERE account_id = %s)"


class Holdings:
    """As they are when it is made."""

    def __init__(self, account: BrokerAccount) -> None:
        self.books = {book.id: book for book in select(Book, "account_id = %s", account.id)}
        self.positions = select(Position, _OF_THE_ACCOUNT, account.id)
        self.orders = open_orders(account.id)
        self.differences = select(Difference, "account_id = %s", account.id)
        self.listings = {row.symbol: row for row in select(Listing, "account_id = %s", account.id)}
        for book in self.books.values():
            book.account = account
        for held in self.positions:
            held.book = self.books[held.book_id]
        for order in self.orders:
            order.book, order.account = self.books[order.book_id], account

    @property
    def agents_positions(self) -> list[Position]:
        return [held for held in self.positions if not held.book.is_external]
