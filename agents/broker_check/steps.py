"""Each step acts as a person would, and gives what it saw, or raises why it failed."""

from collections.abc import Callable, Iterator
from decimal import Decimal

from django.utils import timezone

from accounts.access import Actor
from accounts.locks import trading_lock
from agents.broker_check.book import check_books, clear_away, open_check_book, plain
from agents.broker_check.sizes import Sizes, sizes_for
from agents.broker_check.waiting import CheckFailed, Waiter
from agents.runtime.placement import request_poll
from brokers.core.instruments import Netting
from brokers.core.money import ZERO
from brokers.core.orders import OPEN, PROTECT, Status
from brokers.models import Book, BrokerAccount, Order, Position
from brokers.prices import condition_of, next_open
from market.feeds.condition import Condition
from market.feeds.streams import follow
from market.models import Stream
from risk import manual
from risk.live import catch_up
from risk.models import Decision

# A thinly traded symbol has minutes without a bar.
_PAST_BARS = 5


class Steps:
    _book: Book
    _limit: Order
    _sizes: Sizes

    def __init__(self, actor: Actor, account: BrokerAccount, symbol: str, waiter: Waiter) -> None:
        self._actor, self._account, self._symbol, self._wait = actor, account, symbol, waiter

    def __iter__(self) -> Iterator[tuple[str, Callable[[], str]]]:
        yield "The account is connected", self._connect
        with trading_lock(self._account.workspace_id):
            has_leftovers = check_books(self._account).exists()
        if has_leftovers:
            yield "An earlier check is cleared away", self._clear_leftovers
        yield "Bars arrive and the market is open", self._see_bars
        yield "The symbol's rules are known", self._read_rules
        yield "A limit order rests", self._rest
        yield "It is amended", self._amend
        yield "It is cancelled", self._cancel
        yield "A market order fills", self._buy
        yield "The broker holds the stop", lambda: self._see_stop(self._sizes.far)
        yield "The stop moves", self._move_stop
        yield "The position closes", self._close
        yield "No order is left", self._see_no_order
        yield "The books equal the broker's", self._compare

    def _connect(self) -> str:
        self._wait.for_reconciliation()
        account = self._account
        if barred := account.abilities.barred:
            raise CheckFailed(f"It cannot trade: {barred}.")
        equity = f"{account.broker_equity:,.2f} {account.currency}"
        return f"equity {equity}, {account.abilities.netting}"

    def _clear_leftovers(self) -> str:
        clear_away(self._actor, self._account, self._wait)
        return "its book is closed"

    def _see_bars(self) -> str:
        self._book = open_check_book(self._actor, self._account, self._symbol)
        self._wait.for_reconciliation()  # It brings the symbol's rules, with its hours.
        with trading_lock(self._account.workspace_id):
            if not self._account.listings.filter(symbol=self._symbol).exists():
                raise CheckFailed(f"The broker has no {self._symbol}. Choose one with --symbol.")
        return f"{self._symbol} at {plain(self._current_price())}"

    def _read_rules(self) -> str:
        with trading_lock(self._account.workspace_id):
            rules = self._account.listings.get(symbol=self._symbol).instrument
        if rules.barred:
            raise CheckFailed(f"{rules.barred}. Choose another with --symbol.")
        self._size_orders()
        facts = {
            "step": rules.step,
            "tick": rules.tick,
            "least quantity": rules.min_quantity,
            "least worth": rules.min_notional,
            "lot": rules.lot_size,
        }
        return ", ".join(f"{name} {plain(value)}" for name, value in facts.items() if value)

    def _rest(self) -> str:
        self._limit = self._enter("limit", price=float(self._sizes.near))
        return self._see_resting()

    def _amend(self) -> str:
        earlier = self._limit
        manual.amend_order(self._actor, earlier.id, price=float(self._sizes.far))
        self._reach(earlier, Status.CANCELLED)
        with trading_lock(self._account.workspace_id):
            decision = Decision.objects.filter(book=self._book).latest("seq")
            if decision.order is None or decision.order == earlier:
                raise CheckFailed(f"It was cancelled, and not replaced. {decision.reason}")
            self._limit = decision.order
        return self._see_resting()

    def _cancel(self) -> str:
        manual.cancel_order(self._actor, self._limit.id)
        self._reach(self._limit, Status.CANCELLED)
        return "nothing filled"

    def _buy(self) -> str:
        self._size_orders()
        order = self._enter("market", stop_loss=float(self._sizes.far))
        self._reach(order, Status.FILLED)
        held = self._position()
        kept = "" if held.quantity == order.filled else f", {plain(held.quantity)} after its fee"
        return f"bought {plain(order.filled)} at {plain(held.entry_price)}{kept}"

    def _move_stop(self) -> str:
        manual.move_stop(self._actor, self._position().id, self._sizes.near)
        return self._see_stop(self._sizes.near)

    def _close(self) -> str:
        manual.close_position(self._actor, self._position().id)

        def is_flat() -> bool:
            if not self._book.positions.exists():
                return True
            exits = self._book.orders.filter(action="sell", kind="market").order_by("created_at")
            # An exit that the broker never had is followed by another.
            if not exits.filter(status__in=OPEN).exists():
                raise _ended(list(exits)[-1])
            return False

        self._wait.until("the position to close", is_flat)
        with trading_lock(self._account.workspace_id):
            trades = list(self._book.trades.order_by("id"))
        result = f"{sum(each.pnl for each in trades):+,.2f} {self._account.currency}"
        return f"sold at {plain(trades[-1].exit_price)}, {result}"

    def _see_no_order(self) -> str:
        orders = self._book.orders
        self._wait.until("every order to end", lambda: not orders.filter(status__in=OPEN).exists())
        with trading_lock(self._account.workspace_id):
            return f"all {orders.exclude(action='hold').count()} have ended"

    def _compare(self) -> str:
        account = self._account
        self._wait.for_reconciliation()

        def agree() -> bool:
            if row := account.differences.filter(confirmed=True).first():
                ours = f"The books hold {plain(row.ours)} {row.symbol}"
                raise CheckFailed(f"{ours}, and the broker {plain(row.theirs)}.")
            return not account.differences.exists()

        self._wait.until("the books and the broker to agree", agree)
        with trading_lock(account.workspace_id):
            others = Position.objects.filter(book__account=account, symbol=self._symbol)
            total = sum((held.direction * held.quantity for held in others), ZERO)
        return f"both hold {plain(total)} {self._symbol}"

    def _current_price(self) -> Decimal:
        """No run follows the stream, so nothing else has it fetched while the book is flat."""
        account, symbol = self._account, self._symbol
        streams = Stream.objects.filter(source=account.feed, symbol=symbol, interval="1m")
        has_asked = False

        def ask() -> None:
            nonlocal has_asked
            [stream_id] = follow(
                account.feed, [(symbol, "1m", _PAST_BARS)], account.workspace_id
            ).values()
            if not has_asked:
                streams.update(error="")  # An old failure is not this check's.
            has_asked = True
            request_poll(stream_id, account.workspace_id)

        def look() -> Decimal | None:
            if (opens := next_open(account, symbol)) > timezone.now():
                raise CheckFailed(f"The market is closed until {opens:%Y-%m-%d %H:%M %Z}.")
            if not has_asked:
                return None
            if (stream := streams.get()).error:
                raise CheckFailed(f"No bars of {symbol}: {stream.error.rstrip('.')}.")
            catch_up(account, [symbol])
            quote = account.quotes.filter(symbol=symbol).first()
            is_current = condition_of(account, symbol, quote) == Condition.CURRENT
            return quote.price if quote and is_current and stream.answered == stream.asked else None

        return self._wait.until(f"a current bar of {symbol}", look, remind=ask)

    def _size_orders(self) -> None:
        account, price = self._account, self._current_price()
        with trading_lock(account.workspace_id):
            rules = account.listings.get(symbol=self._symbol).instrument
        withheld = account.fee if account.abilities.netting == Netting.WALLET else ZERO
        if (sizes := sizes_for(rules, price, withheld)) is None:
            raise CheckFailed("Its price leaves no room for a stop. Choose another with --symbol.")
        self._sizes = sizes

    def _enter(self, kind: str, **prices: float) -> Order:
        numbers = {"quantity": float(self._sizes.quantity), **prices}
        return manual.place_entry(
            self._actor, self._account.id, self._book.agent_id, self._symbol, "buy", kind, **numbers
        )

    def _reach(self, order: Order, status: Status) -> None:
        def has_reached() -> bool:
            order.refresh_from_db()
            if order.filled and status != Status.FILLED:
                raise CheckFailed(f"{plain(order.filled)} filled, though it was below the market.")
            if order.status != status and not order.is_open:
                raise _ended(order)
            return order.status == status

        self._wait.until(f"the order to be {status}", has_reached)

    def _see_resting(self) -> str:
        """A broker can accept an order and then reject it, so it is looked at twice."""
        order = self._limit
        self._reach(order, Status.WORKING)
        self._wait.for_reconciliation()
        self._reach(order, Status.WORKING)
        return f"buy {plain(order.quantity)} at {plain(order.price)}"

    def _see_stop(self, level: Decimal) -> str:
        stops = self._book.orders.filter(kind=PROTECT)

        def in_force() -> Order | None:
            held = self._position()
            at_level = stops.filter(stop_loss=level).order_by("created_at")
            if order := at_level.filter(status=Status.WORKING, cancel_requested=False).last():
                is_alone = stops.filter(status__in=OPEN).count() == 1
                is_sized = self._account.abilities.levels_on_position or order.left == held.quantity
                return order if is_alone and is_sized else None
            refused = list(at_level.filter(status=Status.REJECTED))
            # The worker tries a new position's stop twice, and puts a moved one back.
            if len(refused) > 1 or (refused and held.stop_loss != level):
                raise _ended(refused[-1])
            return None

        awaited = f"the broker to hold a stop at {plain(level)}"
        first = self._wait.until(awaited, in_force)
        self._wait.for_reconciliation()
        if self._wait.until(awaited, in_force) != first:
            with trading_lock(self._account.workspace_id):
                first.refresh_from_db()
            raise _ended(first)
        return f"sell {plain(self._position().quantity)} at {plain(level)}"

    def _position(self) -> Position:
        with trading_lock(self._account.workspace_id):
            if held := self._book.positions.first():
                return held
            trade = self._book.trades.order_by("id").last()
        if trade:
            raise CheckFailed(f"The position closed early ({trade.exit_reason}). Try again.")
        raise CheckFailed("The order filled, and left no position in the book.")


def _ended(order: Order) -> CheckFailed:
    return CheckFailed(f"The order was {order.status}. {order.cause}")
