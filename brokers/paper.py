"""The persistent simulator. Its prices and quantities come from the same rules as a backtest's."""

from collections.abc import Sequence
from datetime import timedelta
from decimal import Decimal
from operator import attrgetter
from typing import Any

from django.db.models import F, Sum
from django.utils import timezone

from accounts.locks import trading_lock
from accounts.statements import Row, insert, save, select, update
from brokers.core.book import LONG, SHORT
from brokers.core.fills import Bar, Guarded, level_exit, slipped
from brokers.core.intents import ENTRIES
from brokers.core.money import ONE, ZERO
from brokers.core.orders import Execution, OrderRequest, Report, Status, side_of
from brokers.core.resting import after_entry, resting_fill
from brokers.core.sizing import quantity_for_amount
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
_KEPT = (
    *("client_id", "book", "symbol", "action", "quantity", "amount", "kind", "price"),
    *_LEVELS,
)


class PaperBroker:
    shares_database = True

    def __init__(self, account: BrokerAccount) -> None:
        self._account, self._workspace_id = account, account.workspace_id
        self._own: dict[str, Any] = {"workspace_id": account.workspace_id, "account_id": account.id}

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

    def play(self, time: int, bar: Bar) -> bool:
        """Fill what this bar fills, under the caller's lock. False if it changed nothing."""
        working = self._select(PaperOrder, "symbol = %s AND status = 'working'", bar.symbol)
        changed, entered_inside = False, {}
        for order in sorted(working, key=lambda order: order.action in ENTRIES):
            if not _was_there(order, time):
                continue
            slippage = Terms.parse(order.terms).slippage_bps
            if order.action == "hold":
                changed = True
                self._move_levels(order, time)
            elif _has_lapsed(order, time):
                changed = True
                _end(order, Status.CANCELLED, "No price came in time")
            elif hit := resting_fill(order.kind, _direction(order), order.price, bar, slippage):
                changed = True
                self._fill(order, hit.price, time)
                if order.action in ENTRIES and not hit.at_open:
                    entered_inside[order.book] = after_entry(bar, _direction(order), hit.price)
        for held in self._select(PaperPosition, "symbol = %s", bar.symbol):
            terms = Terms.parse(held.terms)
            if exit := level_exit(
                levels_for(held, time), entered_inside.get(held.book, bar), terms.slippage_bps
            ):
                changed = True
                action = "sell" if held.direction == LONG else "cover"
                self._execute(held, action, held.quantity, exit.price, time, level=exit.reason)
                held.delete()
        return changed

    def _act_on_the_quote(self, order: PaperOrder, at_once: bool) -> None:
        """Without a current price, the order rests until the bar in which it was placed arrives."""
        quote = Quote.objects.get(**self._own, symbol=order.symbol)
        condition = condition_of(self._account, order.symbol, quote)
        if order.action == "hold":
            if at_once or condition != Condition.QUIET:
                self._move_levels(
                    order, from_datetime(quote.time) + _FEED_BAR, order.placed if at_once else None
                )
        elif condition == Condition.CURRENT:
            price = slipped(quote.price, _direction(order), Terms.parse(order.terms).slippage_bps)
            self._fill(order, price, from_datetime(quote.time))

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

    def _fill(self, order: PaperOrder, price: Decimal, time: int) -> None:
        held = self._held(order)
        if order.action in ENTRIES:
            self._enter(order, held, price, time)
        elif held is None or held.direction == _direction(order):
            _end(order, Status.REJECTED, "no_position")
        else:
            quantity = min(order.quantity, held.quantity)
            self._execute(order, order.action, quantity, price, time, order.client_id)
            held.quantity -= quantity
            update(held, "quantity") if held.quantity else held.delete()
            _end(order, Status.FILLED)

    def _enter(
        self, order: PaperOrder, held: PaperPosition | None, price: Decimal, time: int
    ) -> None:
        terms, quantity = Terms.parse(order.terms), order.quantity
        if quantity is None:
            quantity = quantity_for_amount(order.amount, price, terms)
        elif quantity * price * (ONE + terms.fee) > order.amount:
            quantity = ZERO
        if quantity <= 0:
            _end(order, Status.REJECTED, "insufficient_capital")
            return
        if held and held.direction != _direction(order):
            _end(order, Status.REJECTED, "already_in_position")
            return
        held = held or PaperPosition(
            **self._own,
            book=order.book,
            symbol=order.symbol,
            direction=_direction(order),
            quantity=0,
        )
        held.quantity += quantity
        held.terms = order.terms
        held.stop_loss = order.stop_loss or held.stop_loss
        held.take_profit = order.take_profit or held.take_profit
        save(held, "quantity", "terms", *_LEVELS)
        self._execute(order, order.action, quantity, price, time, order.client_id)
        _end(order, Status.FILLED)

    def _execute(
        self,
        source: PaperOrder | PaperPosition,
        action: str,
        quantity: Decimal,
        price: Decimal,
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
                fee=quantity * price * Terms.parse(source.terms).fee,
                time=time,
                level=level,
            )
        )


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
