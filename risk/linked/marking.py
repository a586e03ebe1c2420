"""A linked account's prices. Its broker fills the orders, so only the latest bar matters."""

from collections.abc import Collection
from datetime import datetime
from decimal import Decimal

from django.utils import timezone

from accounts.statements import save
from brokers import books
from brokers.core.money import ZERO, to_decimal
from brokers.core.orders import Status
from brokers.models import BrokerAccount, Quote
from market.feeds.calendars import MINUTE
from market.feeds.condition import STALE_AFTER
from market.feeds.streams import minutes_after
from risk.admission import admit_at_the_open
from risk.breakers import mark_books
from risk.dispatch import dispatch_later


def follow_prices(
    account: BrokerAccount, symbols: Collection[str] = (), *, mark_anyway: bool = False
) -> None:
    """Call it under the trading lock."""
    quotes = books.quotes_of(account.id)
    places = dict.fromkeys(symbols) | {symbol: quote.time for symbol, quote in quotes.items()}
    latest = minutes_after(account.feed, places, all_of=())
    for start, symbol, *_, close in latest:
        quote = quotes.setdefault(symbol, _new_quote(account, symbol))
        quote.price, quote.time = to_decimal(close), start
        save(quote, "price", "time")
    if latest or mark_anyway:
        mark_books(account, {symbol: quote.price for symbol, quote in quotes.items()})
    _release_waiting_orders(account, quotes)


def note_price(
    account: BrokerAccount, symbol: str, price: Decimal, *, always: bool = False
) -> None:
    """A price that did not come from a bar marks the books, but never makes a feed look current."""
    quote = books.quotes_of(account.id).get(symbol) or _new_quote(account, symbol)
    if price > 0 and price != quote.price and (always or quote.time <= _stale_time()):
        quote.price = price
    elif quote.pk:
        return
    save(quote, "price")


def _stale_time() -> datetime:
    return timezone.now() - STALE_AFTER - 2 * MINUTE


def _new_quote(account: BrokerAccount, symbol: str) -> Quote:
    own = {"workspace_id": account.workspace_id, "account": account}
    return Quote(**own, symbol=symbol, price=ZERO, time=_stale_time())


def _release_waiting_orders(account: BrokerAccount, quotes: dict[str, Quote]) -> None:
    """An exit goes at the bell. An entry waits for the session's first bar, to be judged on it."""
    now = timezone.now()
    orders = books.open_orders(account.id)
    waiting = [each for each in orders if each.status == Status.WAITING]
    exiting = {each.book_id for each in orders if each.is_exit}
    for order in sorted(waiting, key=lambda order: order.is_entry):
        if order.is_unsized and order.book_id in exiting:
            continue
        has_price = quotes[order.symbol].time >= order.time or (order.is_unsized and order.at_once)
        is_priced = has_price and now - order.time <= STALE_AFTER
        if order.time <= now and (is_priced or not order.is_entry):
            admit_at_the_open(order)
            dispatch_later(account)
