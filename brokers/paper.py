"""The persistent simulator. Its prices and quantities come from the same rules as a backtest's."""

import math
from collections.abc import Callable, Mapping, Sequence
from datetime import timedelta
from decimal import Decimal
from operator import attrgetter
from typing import Any

from django.db.models import F, Sum
from django.utils import timezone

from accounts.locks import trading_lock
from accounts.statements import Row, insert, save, select, update
from brokers.core.book import LONG, SHORT
from brokers.core.costs import carry, commission, next_charge, room_in_bar
from brokers.core.fills import Bar, Guarded, level_exit, slipped, stopped_exit
from brokers.core.intents import ENTRIES
from brokers.core.money import ZERO, to_decimal
from brokers.core.orders import CARRY, Execution, OrderRequest, Report, Status, side_of
from brokers.core.resting import after_entry, resting_fill
from brokers.core.sizing import at_most_held, entry_cost, quantity_for_amount
from brokers.core.terms import Terms
from brokers.fields import Exact
from brokers.models import BrokerAccount, PaperExecution, PaperOrder, PaperPosition, Quote
from brokers.prices import condition_of
from market.core.times import from_datetime
from market.feeds.calendars import MINUTE
from market.feeds.condition import STALE_AFTER, Condition

_FEED_BAR = MINUTE // timedelta(microseconds=1)
_EXECUTED = attrgetter(
    "client_id", "book", "symbol", "action", "quantity", "price", "fee", "time", "level"
)
_LEVELS = ("stop_loss", "take_profit")
_CUT_SHORT = "The rest was beyond max_volume_share"
_KEPT = (
    *("client_id", "book", "symbol", "action", "quantity", "amount", "kind", "price"),
    *_LEVELS,
)


class PaperBroker:
    shares_database = True

    def __init__(self, account: BrokerAccount) -> None:
        self._account, self._workspace_id = account, account.workspace_id
        self._own: dict[str, Any] = {"workspace_id": account.workspace_id, "account_id": account.id}
        # While a bar's open is being played, the quotes are as current as they can be.
        self._is_opening = False

    def submit(self, request: OrderRequest) -> Report:
        fields = {name: getattr(request, name) for name in _KEPT}
        placed = from_datetime(timezone.now()) if self._account.feed else None
        with trading_lock(self._workspace_id):
            order = insert(
                PaperOrder(
                    **self._own,
                    **fields,
                    terms=request.terms.to_json(),
                    placed=placed,
                    status=Status.WORKING,
                )
            )
            if request.at_once or order.action == "hold":
                self._act_on_the_quote(order, request.at_once)
        if order.status == Status.WORKING and order.quantity != request.quantity:
            return Report(Status.WORKING, request.quantity - order.quantity)
        return _report(order)

    def cancel(self, request: OrderRequest) -> None:
        with trading_lock(self._workspace_id):
            working = PaperOrder.objects.filter(**self._own, status=Status.WORKING)
            working.filter(client_id=request.client_id).update(status=Status.CANCELLED)

    def look_up(self, requests: Sequence[OrderRequest]) -> dict[str, Report]:
        ids = [request.client_id for request in requests]
        with trading_lock(self._workspace_id):
            orders = self._select(PaperOrder, "client_id = ANY(%s)", ids)
            return {order.client_id: _report(order) for order in orders}

    def executions(self, after: str) -> list[Execution]:
        with trading_lock(self._workspace_id):
            later = self._select(PaperExecution, "id > %s", int(after or 0))
        return [Execution(str(row.pk), *_EXECUTED(row)) for row in later]

    def positions(self) -> dict[str, Decimal]:
        with trading_lock(self._workspace_id):
            held = PaperPosition.objects.filter(**self._own).values_list("symbol")
            signed = Sum(F("quantity") * F("direction"), output_field=Exact())
            return dict(held.annotate(signed=signed))

    def play(
        self,
        time: int,
        bars: Sequence[Bar],
        places: Mapping[tuple[str, str], int],
        after_orders: Callable[[], None] | None = None,
    ) -> bool:
        """Fill what one timestamp's bars fill, under the caller's lock. False if nothing changed.

        `places` orders each book's symbols. `after_orders` may submit entries that fill at once.
        """
        by_symbol = {bar.symbol: bar for bar in bars}
        working = self._select(PaperOrder, "symbol = ANY(%s) AND status = 'working'", [*by_symbol])
        working.sort(key=lambda o: (o.action in ENTRIES, places.get((o.book, o.symbol), 0)))
        changed, entered_inside = False, {}
        for order in working:
            if not _was_there(order, time):
                continue
            bar, slippage = by_symbol[order.symbol], Terms.parse(order.terms).market_bps
            if order.action == "hold":
                changed = True
                self._move_levels(order, time)
            elif _has_lapsed(order, time):
                changed = True
                _end(order, Status.CANCELLED, "No price came in time")
            elif hit := resting_fill(order.kind, _direction(order), order.price, bar, slippage):
                changed = True
                self._fill(order, hit.price, time, bar.volume)
                if order.action in ENTRIES and not hit.at_open:
                    rest = after_entry(bar, _direction(order), hit.price)
                    entered_inside[order.book, order.symbol] = rest
        if after_orders:
            changed = self._is_opening = True
            after_orders()
            self._is_opening = False
        positions = self._select(PaperPosition, "symbol = ANY(%s)", [*by_symbol])
        for held in sorted(positions, key=lambda each: places.get((each.book, each.symbol), 0)):
            bar = entered_inside.get((held.book, held.symbol), by_symbol[held.symbol])
            changed |= self._tend(held, time, bar)
        return changed

    def _tend(self, held: PaperPosition, time: int, bar: Bar) -> bool:
        """Charge it for a day that has ended, and check its levels."""
        terms = Terms.parse(held.terms)
        is_due = held.charged_to is not None and time >= next_charge(held.charged_to)
        if is_due:
            self._charge(held, to_decimal(bar.open), time)
        exit = (stopped_exit if held.stopped else level_exit)(levels_for(held, time), bar, terms)
        if exit is None:
            return is_due
        quantity = self._within_volume(held, held.quantity, time, bar.volume, terms)
        if quantity < held.quantity and exit.reason == "stop_loss":
            held.stopped = True
            update(held, "stopped")
        if quantity:
            self._reduce(held, held, quantity, exit.price, time, level=exit.reason)
        return True

    def _act_on_the_quote(self, order: PaperOrder, at_once: bool) -> None:
        """Without a current price, the order rests until the bar in which it was placed arrives."""
        quote = Quote.objects.get(**self._own, symbol=order.symbol)
        condition = condition_of(self._account, order.symbol, quote)
        if order.action == "hold":
            if at_once or condition != Condition.QUIET:
                self._move_levels(
                    order, from_datetime(quote.time) + _FEED_BAR, order.placed if at_once else None
                )
        elif condition == Condition.CURRENT or self._is_opening:
            price = slipped(quote.price, _direction(order), Terms.parse(order.terms).market_bps)
            # A replay's symbol may have had no bar at the account's latest time.
            time = quote.time if self._account.feed else self._account.clock
            self._fill(order, price, from_datetime(time), quote.volume)

    def _select(self, model: type[Row], condition: str, *values: Any) -> list[Row]:
        """Oldest first."""
        own = f"account_id = %s AND {condition} ORDER BY id"
        return select(model, own, self._account.id, *values)

    def _held(self, order: PaperOrder) -> PaperPosition | None:
        own = self._select(PaperPosition, "book = %s AND symbol = %s", order.book, order.symbol)
        return own[0] if own else None

    def _move_levels(self, order: PaperOrder, played: int, moved_at: int | None = None) -> None:
        """`played` is the start of the first bar that has yet to be played."""
        held = self._held(order)
        if held is None:
            _end(order, Status.REJECTED, "no_position")
            return
        if held.moved_at is None or held.moved_at <= played:
            held.earlier_stop_loss, held.earlier_take_profit = held.stop_loss, held.take_profit
        held.moved_at = moved_at
        held.stop_loss = order.stop_loss or held.stop_loss
        held.take_profit = order.take_profit or held.take_profit
        held.save()
        _end(order, Status.FILLED)

    def _fill(self, order: PaperOrder, price: Decimal, time: int, volume: float) -> None:
        held, terms = self._held(order), Terms.parse(order.terms)
        if order.action in ENTRIES:
            self._enter(order, held, price, time, volume, terms)
        elif held is None or held.direction == _direction(order):
            _end(order, Status.REJECTED, "no_position")
        elif part := self._within_volume(order, order.quantity, time, volume, terms):
            quantity = at_most_held(part, held.quantity)
            self._reduce(order, held, quantity, price, time, order.client_id)
            if part == order.quantity or not held.quantity:
                _end(order, Status.FILLED)
            else:
                order.quantity -= part
                update(order, "quantity")

    def _enter(
        self,
        order: PaperOrder,
        held: PaperPosition | None,
        price: Decimal,
        time: int,
        volume: float,
        terms: Terms,
    ) -> None:
        wanted = order.quantity
        if wanted is None:
            wanted = quantity_for_amount(order.amount, price, terms)
        elif entry_cost(wanted, price, terms) > order.amount:
            wanted = ZERO
        if wanted <= 0:
            _end(order, Status.REJECTED, "insufficient_capital")
            return
        if held and held.direction != _direction(order):
            _end(order, Status.REJECTED, "already_in_position")
            return
        if not (quantity := self._within_volume(order, wanted, time, volume, terms)):
            _end(order, Status.REJECTED, "no_volume")
            return
        if held:
            self._charge(held, price, time)
        held = held or PaperPosition(
            **self._own,
            book=order.book,
            symbol=order.symbol,
            direction=_direction(order),
            quantity=0,
        )
        held.quantity += quantity
        held.terms = order.terms
        held.charged_to = time if terms.has_carry else None
        held.stop_loss = order.stop_loss or held.stop_loss
        held.take_profit = order.take_profit or held.take_profit
        save(held, "quantity", "terms", "charged_to", *_LEVELS)
        fee = commission(quantity, price, terms)
        self._execute(order, order.action, quantity, price, fee, time, order.client_id)
        _end(order, Status.FILLED, _CUT_SHORT if quantity < wanted else "")

    def _reduce(
        self,
        source: PaperOrder | PaperPosition,
        held: PaperPosition,
        quantity: Decimal,
        price: Decimal,
        time: int,
        client_id: str = "",
        level: str = "",
    ) -> None:
        self._charge(held, price, time)
        action = "sell" if held.direction == LONG else "cover"
        fee = commission(quantity, price, Terms.parse(source.terms))
        self._execute(source, action, quantity, price, fee, time, client_id, level)
        held.quantity -= quantity
        update(held, "quantity") if held.quantity else held.delete()

    def _charge(self, held: PaperPosition, price: Decimal, time: int) -> None:
        if held.charged_to is None or time <= held.charged_to:
            return
        value, elapsed = held.quantity * price, time - held.charged_to
        if cost := carry(held.direction, value, elapsed, Terms.parse(held.terms)):
            self._execute(held, CARRY, ZERO, price, cost, time)
        held.charged_to = time
        update(held, "charged_to")

    def _within_volume(
        self,
        source: PaperOrder | PaperPosition,
        quantity: Decimal,
        time: int,
        volume: float,
        terms: Terms,
    ) -> Decimal:
        if not terms.max_volume_share:
            return quantity
        same_bar = ("book = %s AND symbol = %s AND time = %s", source.book, source.symbol, time)
        traded = (each.quantity for each in self._select(PaperExecution, *same_bar))
        return min(quantity, room_in_bar(volume, traded, terms))

    def _execute(
        self,
        source: PaperOrder | PaperPosition,
        action: str,
        quantity: Decimal,
        price: Decimal,
        fee: Decimal,
        time: int,
        client_id: str = "",
        level: str = "",
    ) -> None:
        insert(
            PaperExecution(
                **self._own,
                book=source.book,
                symbol=source.symbol,
                client_id=client_id,
                action=action,
                quantity=quantity,
                price=price,
                fee=fee,
                time=time,
                level=level,
            )
        )


def busy_from(held: PaperPosition) -> float:
    """From when a bar changes the position without touching a level."""
    if held.stopped:
        return -math.inf
    return math.inf if held.charged_to is None else next_charge(held.charged_to)


def levels_for(held: PaperPosition, bar_start: int) -> Guarded:
    if held.moved_at is None or bar_start >= held.moved_at:
        return held
    earlier = {"stop_loss": held.earlier_stop_loss, "take_profit": held.earlier_take_profit}
    return PaperPosition(direction=held.direction, **earlier)


def _was_there(order: PaperOrder, bar_start: int) -> bool:
    """A market order gets the open of the bar in which it was placed. Others need a whole bar."""
    if order.placed is None:
        return True
    return (
        order.placed < bar_start + _FEED_BAR
        if order.kind == "market"
        else order.placed <= bar_start
    )


def _has_lapsed(order: PaperOrder, bar_start: int) -> bool:
    """The gate judged a market entry on a price that says nothing about one much later."""
    if order.placed is None or order.kind != "market" or order.action not in ENTRIES:
        return False
    return timedelta(microseconds=bar_start - order.placed) > STALE_AFTER


def _report(order: PaperOrder) -> Report:
    return Report(Status(order.status), cause=order.cause)


def _direction(order: PaperOrder) -> int:
    return LONG if side_of(order.action) == "buy" else SHORT


def _end(order: PaperOrder, status: Status, cause: str = "") -> None:
    order.status, order.cause = status, cause
    update(order, "status", "cause")
