"""A linked account's prices. Its broker fills the orders, so only the latest bar matters."""

from collections.abc import Collection
from datetime import datetime
from decimal import Decimal

from django.utils import timezone

from brokers import books
from brokers.core.money import to_decimal
from brokers.core.orders import Status
from brokers.models import BrokerAccount, Quote
from market.feeds.calendars import MINUTE
from market.feeds.condition import STALE_AFTER
from market.feeds.streams import minutes_after
from risk.admission import admit_at_the_open
from risk.breakers import mark_books
from risk.dispatch import dispatch_later, expire_unsent_entries


def follow_prices(account: BrokerAccount, symbols: Collection[str] = ()) -> None:
    """Call it under the trading lock."""
    places: dict[str, datetime | None] = dict.fromkeys(symbols)
    places |= dict(account.quotes.values_list("symbol", "time"))
    latest = minutes_after(account.feed, places, all_of=())
    for start, symbol, *_, close in latest:
        places[symbol] = start
        _store(account, symbol, {"price": to_decimal(close), "time": start})
    if latest:
        mark_books(account, books.marks_of(account))
    _release_waiting_orders(account, places)


def note_price(
    account: BrokerAccount, symbol: str, price: Decimal, *, always: bool = False
) -> None:
    """A price that did not come from a bar marks the books, but never makes a feed look current."""
    stale = timezone.now() - STALE_AFTER - 2 * MINUTE
    quote = account.quotes.filter(symbol=symbol).first()
    if quote is None:
        _store(account, symbol, {"price": price, "time": stale})
    elif price > 0 and price != quote.price and (always or quote.time <= stale):
        _store(account, symbol, {"price": price})


def _store(account: BrokerAccount, symbol: str, values: dict[str, object]) -> None:
    key = {"workspace_id": account.workspace_id, "account": account, "symbol": symbol}
    if not Quote.objects.filter(**key).update(**values):
        Quote.objects.create(**key, **values)


def _release_waiting_orders(account: BrokerAccount, places: dict[str, datetime | None]) -> None:
    """An exit goes at the bell. An entry waits for the session's first bar, to be judged on it."""
    due = account.orders.filter(status=Status.WAITING, time__lte=timezone.now())
    if not due.exists():
        return
    expire_unsent_entries(account)
    for order in sorted(due, key=lambda order: (order.is_entry, order.created_at)):
        place = places.get(order.symbol)
        if not order.is_entry or (place and place >= order.time):
            admit_at_the_open(order)
            dispatch_later(account)
