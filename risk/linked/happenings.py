"""Splits, payments and transfers. Call these under the trading lock."""

from decimal import Decimal

from django.db.models import QuerySet

from brokers import books
from brokers.core.money import ONE, ZERO
from brokers.models import AccountEvent, Book, BrokerAccount, ClosedTrade, Position
from brokers.venues.messages import Deal, Happening
from risk import ledger
from risk.linked.booking import external_book, hand_over, owner_book
from risk.linked.marking import note_price


def book_happening(account: BrokerAccount, event: Happening, price: Decimal | None) -> None:
    """`price` is the broker's latest for the event's symbol, if it gave one."""
    facts = {
        name: getattr(event, name) for name in ("kind", "time", "symbol", "amount", "quantity")
    }
    AccountEvent.objects.create(
        workspace_id=account.workspace_id, account=account, event_id=event.id, **facts
    )
    ledger.append(account.workspace_id, "happening", account=account.id, id=event.id, **facts)
    if event.kind == "split":
        before = sum((p.direction * p.quantity for p in _positions(account, event.symbol)), ZERO)
        after = before * event.ratio if event.ratio else before + event.quantity
        if before * after > 0:
            split(account, event.symbol, before, after, price)
    elif event.quantity:
        _move_units(account, event, price)
    elif event.kind == "transfer":
        account.deposit += event.amount
        account.save(update_fields=["deposit"])
    elif event.amount:
        for book, share in _payees(account, event):
            state = books.load(book)
            state.receive(event.symbol, event.amount * share)
            books.store(book, state, event.symbol)
            paid = {"symbol": event.symbol, "amount": event.amount * share, "cause": event.kind}
            ledger.append(book.workspace_id, "payment", book=book.id, **paid)


def split(
    account: BrokerAccount, symbol: str, before: Decimal, after: Decimal, price: Decimal | None
) -> None:
    """The feed may have the new price already, so the broker's own is better than a scaled one."""
    for held in _positions(account, symbol):
        state, quantity = books.load(held.book), held.quantity * after / before
        state.split(symbol, quantity)
        books.store(held.book, state, symbol)
        facts = {"book": held.book_id, "symbol": symbol, "quantity": quantity}
        ledger.append(account.workspace_id, "split", **facts)
    price = price or books.marks_of(account)[symbol] * before / after
    note_price(account, symbol, price, always=True)


def _move_units(account: BrokerAccount, event: Happening, price: Decimal | None) -> None:
    """Only in a symbol that we keep. Another's holding is taken as it is when first used."""
    if account.listings.filter(symbol=event.symbol).exists() or _positions(account, event.symbol):
        price = books.marks_of(account).get(event.symbol) or price or ZERO
        moved = Deal(event.id, event.time, event.symbol, "buy", abs(event.quantity), price)
        hand_over(account, moved if event.quantity > 0 else moved._replace(side="sell"), event.kind)


def _payees(account: BrokerAccount, event: Happening) -> list[tuple[Book, Decimal]]:
    """Its owner, or those who hold the symbol, or the last that did: a dividend is paid late."""
    if account.abilities.netting == "hedged":
        book = owner_book(account, event.owner)
    elif holders := list(_positions(account, event.symbol)):
        total = sum(held.quantity for held in holders)
        return [(held.book, held.quantity / total) for held in holders]
    else:
        trades = ClosedTrade.objects.filter(book__account=account, symbol=event.symbol)
        book = last.book if (last := trades.order_by("id").last()) else None
    return [(book if book and not book.closed else external_book(account), ONE)]


def _positions(account: BrokerAccount, symbol: str) -> QuerySet[Position]:
    return Position.objects.filter(book__account=account, symbol=symbol).select_related("book")
