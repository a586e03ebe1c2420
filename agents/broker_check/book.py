"""The check's own book, which has no agent: opening it, emptying it and closing it."""

from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from uuid import uuid4

from django.db.models import QuerySet

from accounts import audit
from accounts.access import Actor
from accounts.errors import Conflict
from accounts.events import announce
from accounts.locks import trading_lock
from agents.broker_check.waiting import Waiter
from agents.models import Agent
from brokers.core.orders import OPEN, PROTECT, UNSENT
from brokers.core.terms import Terms
from brokers.models import Book, BrokerAccount, Order
from risk.mandates import Mandate, close_book, grant, open_book
from risk.manual import cancel_order, close_position

NAME = "Broker check"
_MOST_EXITS = 3


def open_check_book(actor: Actor, account: BrokerAccount, symbol: str) -> Book:
    """With all the unallocated cash: a symbol's rules are looked up only once a book has it."""
    with trading_lock(account.workspace_id):
        book = open_book(account, uuid4(), NAME, None)
        book.settings, book.symbols = Terms(fee=account.fee).to_json(), [symbol]
        book.save(update_fields=["settings", "symbols"])
        grant(actor, book, Mandate("advisory", {}, []))
        audit.record(actor, "account.check", f"Began a check of {account}", id=str(account.id))
        announce(account.workspace_id, "trading")
    return book


def check_books(account: BrokerAccount) -> QuerySet[Book]:
    """Those that are open, including any of an earlier check that was killed."""
    agents = Agent.objects.within(account.workspace_id)
    return account.books.filter(name=NAME, closed=False).exclude(agent_id__in=agents)


def clear_away(actor: Actor, account: BrokerAccount, waiter: Waiter) -> None:
    """Cancels the books' entries and closes their positions, and then the books."""
    exits_left = _MOST_EXITS

    def is_clear() -> bool:
        nonlocal exits_left
        for book in check_books(account):
            orders = list(book.orders.filter(status__in=OPEN))
            for order in orders:
                if order.is_entry and (order.replacement or not order.cancel_requested):
                    cancel_order(actor, order.id)
            if exits_left and not any(order.is_exit for order in orders):
                for held in book.positions.all():
                    exits_left -= 1
                    with suppress(Conflict):  # It is then reported as left.
                        close_position(actor, held.id)
            with suppress(Conflict):
                close_book(book)
                announce(account.workspace_id, "trading")
        return not check_books(account).exists()

    waiter.until("the check's orders and position to go", is_clear)


def remains(account: BrokerAccount) -> Iterator[str]:
    """Call it in the account's workspace."""
    for book in check_books(account):
        for held in book.positions.all():
            yield f"a {held.side} position of {plain(held.quantity)} {held.symbol}"
        # A request to move a stop is no order at the broker.
        orders = book.orders.filter(status__in=OPEN).exclude(action="hold")
        yield from map(_in_words, orders.order_by("created_at"))


def plain(number: Decimal) -> str:
    return f"{number.normalize():f}"


def _in_words(order: Order) -> str:
    kind, price = ("stop", order.stop_loss) if order.kind == PROTECT else (order.kind, order.price)
    terms = f"{order.side} {plain(order.left)} {order.symbol}" + (
        f" at {plain(price)}" if price else ""
    )
    state = "not sent yet" if order.status in UNSENT else order.status
    if order.cancel_requested:
        state += ", and to be cancelled"
    return f"a {kind} order to {terms} ({order.client_id}: {state})"
