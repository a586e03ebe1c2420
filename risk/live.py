"""Plays a feed's minute bars on a paper account. Call these under the trading lock."""

from collections.abc import Collection, Sequence
from datetime import date, datetime
from decimal import Decimal
from itertools import groupby

from django.db.models import F, Q

from brokers.core.fills import Bar, touches_a_level
from brokers.core.money import to_decimal
from brokers.core.orders import OPEN, Status
from brokers.models import BrokerAccount, Order, Position, Quote
from brokers.paper import PaperBroker
from market.core.times import from_datetime
from market.models import StreamBar
from risk.admission import admit_at_the_open
from risk.breakers import mark_books, mark_books_through
from risk.dispatch import dispatch_account, expire_waiting_entries, settle_cancellations
from risk.settlement import reconcile


def catch_up(account: BrokerAccount, symbols: Collection[str] = ()) -> None:
    """To the latest closed bar of each symbol that it has a quote for, and of these."""
    if account.feed:
        _CatchUp(account).play(symbols)


class _CatchUp:
    def __init__(self, account: BrokerAccount) -> None:
        self._account = account
        self._quotes = {quote.symbol: quote for quote in account.quotes.all()}
        self._unsaved: set[str] = set()
        self._unmarked: list[tuple[date, dict[str, Decimal]]] = []
        self._read_stakes()

    def play(self, symbols: Collection[str]) -> None:
        for start, rows in groupby(self._unplayed(symbols), lambda row: row[0]):
            bars = [Bar(*row[1:]) for row in rows]
            if any(map(self._can_fill, bars)):
                self._save()
                self._play_at_the_broker(start, bars)
            else:
                self._quote(start, {bar.symbol: bar.close for bar in bars})
                self._unmarked.append((start.date(), self._marks()))
        self._save()

    def _read_stakes(self) -> None:
        self._orders = list(Order.objects.filter(account=self._account, status__in=OPEN))
        self._positions = list(Position.objects.filter(book__account=self._account))

    def _unplayed(self, symbols: Collection[str]) -> list[tuple]:
        """With nothing at stake in a symbol, only its latest bar matters."""
        at_stake = {each.symbol for each in self._orders} | {
            each.symbol for each in self._positions
        }
        wanted = Q(pk__in=[])
        for symbol in {*symbols, *self._quotes}:
            later = Q(start__gt=self._quotes[symbol].time) if symbol in self._quotes else Q()
            if symbol in at_stake:
                later &= Q(end__gt=self._quotes[symbol].time)
            else:
                later &= Q(end=F("stream__closed_through"))
            wanted |= Q(stream__symbol=symbol) & later
        bars = StreamBar.objects.filter(
            wanted, stream__source=self._account.feed, stream__interval="1m"
        )
        columns = ("start", "stream__symbol", "open", "high", "low", "close")
        return list(bars.order_by(*columns[:2]).values_list(*columns))

    def _can_fill(self, bar: Bar) -> bool:
        return any(order.symbol == bar.symbol for order in self._orders) or any(
            held.symbol == bar.symbol and touches_a_level(held, bar) for held in self._positions
        )

    def _play_at_the_broker(self, start: datetime, bars: Sequence[Bar]) -> None:
        account = self._account
        if any(order.cancel_requested for order in self._orders):
            settle_cancellations(account)
        self._release_waiting_orders(start, bars)
        self._quote(start, {bar.symbol: bar.close for bar in bars})
        self._save()
        broker = PaperBroker(account)
        changed = [broker.play(from_datetime(start), bar) for bar in bars]
        if not (any(changed) and reconcile(account, broker, start.date())):
            mark_books(account, self._marks(), start.date())
        self._read_stakes()

    def _release_waiting_orders(self, start: datetime, bars: Sequence[Bar]) -> None:
        """The gate sees the opening price and nothing later, as it would have at the bell."""
        opens = {bar.symbol: bar.open for bar in bars}
        if not any(each.status == Status.WAITING and each.time <= start for each in self._orders):
            return
        expire_waiting_entries(self._account)
        due = self._account.orders.filter(status=Status.WAITING, symbol__in=opens, time__lte=start)
        self._quote(start, opens)
        self._save()
        mark_books(self._account, self._marks(), start.date())
        for order in sorted(due, key=lambda order: (order.is_entry, order.created_at)):
            admit_at_the_open(order)
            dispatch_account(order.workspace_id, order.account_id)

    def _quote(self, start: datetime, prices: dict[str, float]) -> None:
        account = self._account
        for symbol, price in prices.items():
            new = Quote(workspace_id=account.workspace_id, account=account, symbol=symbol)
            quote = self._quotes.setdefault(symbol, new)
            quote.price, quote.time = to_decimal(price), start
        self._unsaved |= prices.keys()

    def _marks(self) -> dict[str, Decimal]:
        return {symbol: quote.price for symbol, quote in self._quotes.items()}

    def _save(self) -> None:
        while self._unsaved:
            self._quotes[self._unsaved.pop()].save()
        if self._unmarked:
            mark_books_through(self._account, self._unmarked)
            self._unmarked = []
