"""How much of its limits a book, an account or a workspace has used, from the stored state."""

from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from decimal import Decimal
from functools import reduce
from uuid import UUID

from accounts.statements import run
from brokers import books
from brokers.core.book import Book as Accounting
from brokers.core.intents import ENTRIES
from brokers.core.money import ZERO
from brokers.core.orders import OPEN
from brokers.models import Book, BrokerAccount, Order
from risk.core.envelope import Usage
from risk.core.watch import Watch
from risk.executors.models import Executor
from risk.executors.state import active_in

_RECENT_ORDERS = """
    SELECT count(*) FROM brokers_order
    WHERE account_id = %s AND book_id = %s AND id IS DISTINCT FROM %s::uuid
        AND origin = 'agent' AND action <> 'hold' AND quantity > 0
        AND (time > %s AND time <= %s OR status = 'waiting')
"""


def book_usage(
    book: Book,
    now: datetime,
    symbol: str = "",
    without: UUID | None = None,
    spender: UUID | None = None,
) -> Usage:
    """Each replay has its own clock, so a book may have no share in the day or hour of `now`.

    `without` is an order that is being judged again, and so must not count against itself.
    `spender` is the executor whose order is being judged, which draws on what that has reserved.
    """
    entering = book.orders.filter(status__in=OPEN, action__in=ENTRIES)
    known = (books.load(book), books.marks_of(book.account), list(entering), active_in(book.id))
    return usage_from(book, *known, now, symbol, without, spender)


def usage_from(
    book: Book,
    state: Accounting,
    marks: Mapping[str, Decimal],
    entering: Iterable[Order],
    executors: Iterable[Executor],
    now: datetime,
    symbol: str,
    without: UUID | None,
    spender: UUID | None,
) -> Usage:
    """The same, for a caller that has read the book already."""
    watch = Watch.from_json(book.guard.watch)
    stakes = [(s, held.quantity, held.exposure(marks[s])) for s, held in state.positions.items()]
    stakes += [(o.symbol, o.quantity, o.notional) for o in entering if o.id != without]
    stakes += [
        (each.symbol, each.reserved / marks[each.symbol], each.reserved)
        for each in executors
        if each.reserved and each.id != spender
    ]
    hour = (now - timedelta(hours=1), now)
    [(recent,)] = run(_RECENT_ORDERS, book.account_id, book.id, without, *hour)
    equity = state.equity(marks)
    return Usage(
        equity=equity,
        day_start_equity=watch.day_start_equity if watch.day == now.toordinal() else equity,
        exposure=sum((value for _, _, value in stakes), ZERO),
        symbol_exposure=sum((value for s, _, value in stakes if s == symbol), ZERO),
        symbol_quantity=sum((quantity for s, quantity, _ in stakes if s == symbol), ZERO),
        orders_last_hour=Decimal(recent),
        consecutive_losses=Decimal(watch.consecutive_losses),
    )


def accounts_usage(
    accounts: Iterable[BrokerAccount],
    now: datetime,
    symbol: str = "",
    without: UUID | None = None,
    spender: UUID | None = None,
) -> Usage:
    parts = []
    for account in accounts:
        idle_cash = books.outside_the_books(account)
        parts.append(Usage(equity=idle_cash, day_start_equity=idle_cash))
        for book in account.books.all():
            usage = book_usage(book, now, symbol, without, spender)
            if book.closed:
                # Its cash is among the unallocated, but deleting an agent undoes no loss or order.
                lost = usage.day_start_equity - usage.equity
                usage = Usage(day_start_equity=lost, orders_last_hour=usage.orders_last_hour)
            parts.append(usage)
    return reduce(Usage.joined, parts, Usage())
