"""Plays a feed's minute bars on a paper account. Call these under the trading lock."""

from collections.abc import Collection, Sequence
from datetime import date, datetime
from decimal import Decimal
from itertools import groupby

from django.utils import timezone

from accounts.statements import save, select
from brokers import books
from brokers.core.book import LONG, SHORT
from brokers.core.fills import Bar, touches_a_level
from brokers.core.money import ZERO, to_decimal
from brokers.core.orders import Status
from brokers.core.resting import resting_fill
from brokers.models import BrokerAccount, Order, PaperPosition, Quote
from brokers.paper import busy_from, levels_for
from market.core.times import from_datetime
from market.feeds.calendars import MINUTE
from market.feeds.condition import PATIENCE
from market.feeds.streams import arrived_through, minutes_after
from risk.admission import admit_at_the_open
from risk.breakers import mark_books, mark_books_through
from risk.dispatch import dispatch_paper, expire_unsent_entries, settle_cancellations
from risk.executors.running import advance
from risk.linked.marking import follow_prices
from risk.opening import play_bars
from risk.settlement import reconcile


def catch_up(account: BrokerAccount, symbols: Collection[str] = ()) -> None:
    """To the latest closed bar of each symbol that it has a quote for, and of these."""
    if not account.is_paper:
        follow_prices(account, symbols)
    elif account.feed:
        _CatchUp(account).play(symbols)
    else:
        return
    advance(account)


class _CatchUp:
    def __init__(self, account: BrokerAccount) -> None:
        self._account = account
        self._quotes = books.quotes_of(account.id)
        self._unsaved: set[str] = set()
        self._unmarked: list[tuple[date, dict[str, Decimal]]] = []
        self._read_stakes()

    def play(self, symbols: Collection[str]) -> None:
        for start, rows in groupby(self._unplayed(symbols), lambda row: row[0]):
            bars = [Bar._make((symbol, *prices, volume)) for _, symbol, volume, *prices in rows]
            if self._stakes_changed:
                self._read_stakes()
            if any(self._can_fill(start, bar) for bar in bars):
                if self._unmarked:
                    self._save()
                    self._read_stakes()  # Those bars may have tripped a breaker.
                self._play_at_the_broker(start, bars)
            else:
                self._quote(start, bars)
                self._unmarked.append((start.date(), self._marks()))
        self._save()

    def _read_stakes(self) -> None:
        self._stakes_changed = False
        self._orders = books.open_orders(self._account.id)
        self._positions = select(PaperPosition, "account_id = %s", self._account.id)

    def _unplayed(self, symbols: Collection[str]) -> list[tuple]:
        """With nothing at stake in a symbol, only its latest bar matters."""
        at_stake = {each.symbol for each in self._orders} | {
            each.symbol for each in self._positions
        }
        places = {
            symbol: (self._quotes[symbol].time if symbol in self._quotes else None)
            for symbol in {*symbols, *self._quotes}
        }
        rows = minutes_after(self._account.feed, places, all_of=at_stake)
        if rows and any(order.is_unsized for order in self._orders):
            # Its size depends on the same minute of its book's other symbols.
            arrived, long_ago = (
                arrived_through(self._account.feed, at_stake),
                timezone.now() - PATIENCE,
            )
            return [row for row in rows if row[0] + MINUTE <= max(arrived or long_ago, long_ago)]
        return rows

    def _can_fill(self, start: datetime, bar: Bar) -> bool:
        """If it cannot, the bar needs no query, which keeps a long catch-up short."""
        guarded = (held for held in self._positions if held.symbol == bar.symbol)
        time = from_datetime(start)
        return any(
            time >= busy_from(held) or touches_a_level(levels_for(held, time), bar)
            for held in guarded
        ) or any(
            order.symbol == bar.symbol and _could_act(order, start, bar) for order in self._orders
        )

    def _play_at_the_broker(self, start: datetime, bars: Sequence[Bar]) -> None:
        account = self._account
        if any(order.cancel_requested for order in self._orders):
            settle_cancellations(account)
        self._release_waiting_orders(start, bars)
        self._quote(start, bars)
        self._save()
        changed = play_bars(account, start, bars, self._orders)
        if not (changed and reconcile(account, start.date(), self._marks())):
            mark_books(account, self._marks(), start.date())
        self._stakes_changed = True

    def _release_waiting_orders(self, start: datetime, bars: Sequence[Bar]) -> None:
        """The gate sees the opening price and nothing later, as it would have at the bell."""
        if not any(each.status == Status.WAITING and each.time <= start for each in self._orders):
            return
        expire_unsent_entries(self._account)
        waiting = self._account.orders.filter(status=Status.WAITING, time__lte=start)
        due = waiting.filter(symbol__in=[bar.symbol for bar in bars], quantity__gt=0)
        if not due:
            return
        self._quote(start, [bar._replace(close=bar.open) for bar in bars])
        self._save()
        mark_books(self._account, self._marks(), start.date())
        for order in sorted(due, key=lambda order: (order.is_entry, order.created_at)):
            admit_at_the_open(order)
            dispatch_paper(order.workspace_id, order.account_id)

    def _quote(self, start: datetime, bars: Sequence[Bar]) -> None:
        account = self._account
        for symbol, *_, close, volume in bars:
            new = Quote(workspace_id=account.workspace_id, account=account, symbol=symbol)
            quote = self._quotes.setdefault(symbol, new)
            quote.price, quote.time, quote.volume = to_decimal(close), start, volume
            self._unsaved.add(symbol)

    def _marks(self) -> dict[str, Decimal]:
        return {symbol: quote.price for symbol, quote in self._quotes.items()}

    def _save(self) -> None:
        while self._unsaved:
            save(self._quotes[self._unsaved.pop()], "price", "time", "volume")
        if self._unmarked:
            mark_books_through(self._account, self._unmarked)
            self._unmarked = []


def _could_act(order: Order, start: datetime, bar: Bar) -> bool:
    direction = LONG if order.side == "buy" else SHORT
    if order.status == Status.WAITING:
        return order.time <= start
    return order.time < start + MINUTE and bool(
        resting_fill(order.kind, direction, order.price, bar, ZERO)
    )
