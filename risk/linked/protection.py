"""Keeps each position's stop and target at the broker, at the position's size.

It works from what is there and not from what has just happened, so that after a crash, a failed
exit or a cancellation at the broker, the next pass puts things right.
"""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from decimal import Decimal

from django.db.models import Q, QuerySet
from django.utils import timezone

from brokers.core.events import Refusal
from brokers.core.instruments import Netting
from brokers.core.intents import Intent
from brokers.core.money import floor_to_step, nearest_tick
from brokers.core.orders import PROTECT, Status
from brokers.models import BrokerAccount, Order, Origin, Position
from brokers.venues.messages import Holding
from market.core.times import from_datetime
from risk.admission import admit_protection, foresee, propose
from risk.breakers import trip_breaker
from risk.core.gate import Verdict
from risk.decisions import reason_in_words, take_back, tell, void_order
from risk.linked.checks import why_closed_to_orders
from risk.linked.stakes import Stake, stakes_on

# Before something that the broker has refused is asked of it again.
RETRY_AFTER = timedelta(minutes=1)
# For a market entry to fill, where its stop cannot be placed while any of it is open.
_TIME_TO_FILL = timedelta(seconds=10)

_Levels = tuple[Decimal | None, Decimal | None]


def keep_up(account: BrokerAccount, holdings: Sequence[Holding]) -> None:
    """Queues orders and asks for cancellations. Call it under the trading lock."""
    prices = {holding.symbol: holding.price for holding in holdings}
    stakes = stakes_on(account)
    closed = why_closed_to_orders(account) or account.abilities.barred
    for stake in stakes.values():
        _withdraw_crowded_entries(stake)
        if closed:
            _stand_still(stake, closed)
        elif not (_make_way(stake) or _flatten(stake)):
            _protect(stake, prices.get(stake.symbol))
    if flattened := account.books.exclude(flattening="").exclude(pk__in=[key for key, _ in stakes]):
        flattened.update(flattening="")


def note_refusal(order: Order) -> None:
    """The broker has rejected it. Levels that were being moved go back to where they were."""
    held = order.book.positions.filter(symbol=order.symbol).first()
    if order.kind != PROTECT or held is None:
        return
    earlier = _protections_of(held).exclude(status__in=[Status.REJECTED, Status.VOIDED]).last()
    if earlier and _levels(earlier) != _levels(order) and _was_moved(earlier, order):
        held.stop_loss, held.take_profit = _levels(earlier)
        held.save(update_fields=["stop_loss", "take_profit"])
        now = from_datetime(timezone.now())
        tell(order.book, Refusal(now, order.symbol, "hold", Status.REJECTED, order.cause))
    elif _protections_of(held).filter(status=Status.REJECTED).count() > 1:
        _raise_alarm(held, order.cause)


def _was_moved(earlier: Order, rejected: Order) -> bool:
    """And not scaled by a split, after which the old levels would be far off."""
    moves = rejected.book.orders.filter(symbol=rejected.symbol, action="hold", status=Status.FILLED)
    move = moves.filter(created_at__gte=earlier.created_at).order_by("created_at").last()
    pairs = zip(_levels(move), _levels(rejected), strict=True) if move else ()
    return move is not None and all(asked in (None, level) for asked, level in pairs)


def _withdraw_crowded_entries(stake: Stake) -> None:
    """A trade by hand has taken a symbol that only one book can own."""
    if stake.account.abilities.netting == Netting.NETTED and stake.external:
        for entry in stake.entries:
            if entry.kind != "market":
                _cancel(entry)


def _stand_still(stake: Stake, cause: str) -> None:
    """No stop is cancelled while none could take its place."""
    for order in stake.orders:
        if order.status == Status.QUEUED:
            void_order(order, cause)
        elif order.kind == PROTECT and order.cancel_requested and stake.held:
            order.cancel_requested = False
            order.save(update_fields=["cancel_requested"])
    if stake.held and stake.held.stop_loss is not None and not stake.protection:
        _raise_alarm(stake.held, cause)


def _make_way(stake: Stake) -> bool:
    """True while a queued order needs the position's shares, or its side of the symbol."""
    due = [order for order in stake.due() if order.kind != PROTECT]
    for obstacle in {each for order in due for each in stake.obstacles_to(order)}:
        _cancel(obstacle)
    return bool(due)


def _flatten(stake: Stake) -> bool:
    held = stake.held
    if held is None or not held.book.flattening or any(order.is_exit for order in stake.orders):
        return False
    return _close(stake, held.book.flattening)


def _protect(stake: Stake, price: Decimal | None) -> None:
    held, abilities = stake.held, stake.account.abilities
    is_bracketed = any(entry.takes_levels for entry in stake.entries) and abilities.brackets
    if held is None or _levels(held) == (None, None):
        for order in stake.protection if not is_bracketed else ():
            _cancel(order)
    elif stake.entries and (abilities.one_side_at_a_time or is_bracketed):
        for entry in _too_slow(stake.entries):
            _cancel(entry)
    elif not (stake.is_in_doubt and stake.protection):
        _hold_levels(stake, held, price)


def _hold_levels(stake: Stake, held: Position, price: Decimal | None) -> None:
    instrument = stake.ours.listings[held.symbol].instrument
    quantity = floor_to_step(stake.free, instrument.step)
    stop, target = (nearest_tick(level, instrument.tick) for level in _levels(held))
    wanted = Intent(held.exit_action, quantity, None, stop, target, kind=PROTECT)
    if lost := stake.lost_protection:
        _raise_alarm(held, lost[0].cause)
    right = [each for each in stake.protection if each not in lost and _serves(each, wanted, stake)]
    passed = _level_passed(held, price) if price and quantity and not right else ""
    # A broker takes no stop that the price has passed, and a backtest would have left by now.
    # But while the broker's quantity is not ours, the price may be of shares that have been split.
    if passed and (stake.difference or _close(stake, passed)):
        return
    if not right and quantity:
        ruling = foresee(held.book, held.symbol, wanted, Origin.SYSTEM)
        if ruling.verdict != Verdict.CLEARED:
            _raise_alarm(held, reason_in_words(ruling))
            return
    if stake.protection and not stake.account.abilities.levels_on_position:
        for order in stake.protection:
            if order not in right[:1]:
                _cancel(order)
    elif quantity and not right and not _was_just_refused(_protections_of(held), wanted):
        admit_protection(held.book, held.symbol, wanted)


def _serves(order: Order, wanted: Intent, stake: Stake) -> bool:
    is_sized = stake.account.abilities.levels_on_position or order.left == wanted.quantity
    is_same = (order.action, *_levels(order)) == (wanted.action, *_levels(wanted))
    return is_sized and is_same and not order.cancel_requested


def _level_passed(held: Position, price: Decimal) -> str:
    side = held.direction
    if held.stop_loss is not None and side * price <= side * held.stop_loss:
        return "stop_loss"
    is_reached = held.take_profit is not None and side * price >= side * held.take_profit
    return "take_profit" if is_reached else ""


def _close(stake: Stake, reason: str) -> bool:
    """True if an exit has been queued."""
    held = stake.held
    if held is None or not stake.free or stake.is_in_doubt or not stake.is_market_open:
        return False
    exit = Intent(held.exit_action, stake.free, exit_reason=reason)
    tried = held.book.orders.filter(symbol=held.symbol, origin=Origin.SYSTEM, reason=reason)
    if _was_just_refused(tried, exit):
        return False
    if foresee(held.book, held.symbol, exit, Origin.SYSTEM).verdict != Verdict.CLEARED:
        return False
    return propose(held.book, held.symbol, exit, Origin.SYSTEM).order is not None


def _was_just_refused(orders: QuerySet[Order], wanted: Intent) -> bool:
    """Twice, since once may have been bad luck."""
    unasked = Q(status=Status.REJECTED) | Q(status=Status.CANCELLED, cancel_requested=False)
    recent = orders.filter(unasked, created_at__gt=timezone.now() - RETRY_AFTER)
    return sum(_levels(order) == _levels(wanted) for order in recent) > 1


def _too_slow(entries: list[Order]) -> Iterator[Order]:
    for entry in entries:
        is_late = entry.sent_at and timezone.now() - entry.sent_at > _TIME_TO_FILL
        if entry.kind != "market" or is_late:
            yield entry


def _protections_of(held: Position) -> QuerySet[Order]:
    orders = held.book.orders.filter(symbol=held.symbol, kind=PROTECT)
    return orders.filter(changed_at__gte=held.created_at).order_by("created_at")


def _levels(owner: Position | Order | Intent) -> _Levels:
    return owner.stop_loss, owner.take_profit


def _cancel(order: Order) -> None:
    if not order.cancel_requested:
        take_back(order, "It was no longer needed")


def _raise_alarm(held: Position, cause: str) -> None:
    unheld = f"the broker does not hold the stop of {held.symbol} as it should be"
    trip_breaker(held.book.guard, f"protection: {unheld}. {cause}")
