"""Keeps each position's stop and target at the broker, at the position's size.

It works from what is there and not from what has just happened, so that after a crash, a failed
exit or a cancellation at the broker, the next pass puts things right.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from decimal import Decimal
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone

from brokers.core.events import Refusal
from brokers.core.intents import Intent
from brokers.core.money import ZERO, floor_to_step, nearest_tick
from brokers.core.orders import PROTECT, SENT, Status
from brokers.linked.holdings import Holdings
from brokers.models import Book, BrokerAccount, Difference, Order, Origin, Position
from brokers.prices import next_open
from brokers.venues.messages import Holding
from market.core.times import from_datetime
from risk.admission import admit_protection, foresee, propose
from risk.breakers import trip_breaker
from risk.core.gate import Verdict
from risk.decisions import reason_in_words, take_back, tell

# Before something that the broker has refused is asked of it again.
RETRY_AFTER = timedelta(minutes=1)
# For a market entry to fill, where its stop cannot be placed while any of it is open.
_TIME_TO_FILL = timedelta(seconds=10)

_Levels = tuple[Decimal | None, Decimal | None]


@dataclass
class Stake:
    """One book's position and open orders in one symbol."""

    account: BrokerAccount
    ours: Holdings
    held: Position | None = None
    orders: list[Order] = field(default_factory=list)

    @property
    def protection(self) -> list[Order]:
        return [order for order in self.orders if order.kind == PROTECT and order.is_open]

    @property
    def entries(self) -> list[Order]:
        return [order for order in self.orders if order.is_entry and order.status in SENT]

    @property
    def differences(self) -> list[Difference]:
        held = self.held
        own = [(held.symbol, None), (held.symbol, held.book_id)] if held else []
        return [row for row in self.ours.differences if (row.symbol, row.book_id) in own]

    @property
    def free(self) -> Decimal:
        """What the broker holds of the position, and no exit that has been sent is closing."""
        if (held := self.held) is None:
            return ZERO
        gone = sum(max(ZERO, held.direction * (row.ours - row.theirs)) for row in self.differences)
        closing = sum(order.left for order in self.orders if order.is_exit and order.status in SENT)
        return Decimal(max(ZERO, held.quantity - gone - closing))

    def obstacles_to(self, order: Order) -> list[Order]:
        """What must be gone from the broker before this is sent."""
        abilities = self.account.abilities
        if abilities.levels_on_position or order.action == "hold":
            return []
        others = [each for each in self.protection if each.pk != order.pk]
        if order.is_entry:
            return others if abilities.one_side_at_a_time else []
        return others + (self.entries if abilities.one_side_at_a_time else [])


def stakes_on(account: BrokerAccount) -> dict[tuple[UUID, str], Stake]:
    ours = Holdings(account)
    stakes: dict[tuple[UUID, str], Stake] = defaultdict(lambda: Stake(account, ours))
    for held in ours.agents_positions:
        stakes[held.book_id, held.symbol].held = held
    for order in ours.orders:
        stakes[order.book_id, order.symbol].orders.append(order)
    return stakes


def keep_up(account: BrokerAccount, holdings: Sequence[Holding]) -> None:
    """Queues orders and asks for cancellations. Call it under the trading lock."""
    prices = {holding.symbol: holding.price for holding in holdings}
    for (_, symbol), stake in stakes_on(account).items():
        if not _make_way(stake):
            _protect(stake, prices.get(symbol))


def note_refusal(order: Order) -> None:
    """The broker has rejected it. Levels that were being moved go back to where they were."""
    held = order.book.positions.filter(symbol=order.symbol).first()
    if order.kind != PROTECT or held is None:
        return
    earlier = _protections_of(held).exclude(status__in=[Status.REJECTED, Status.VOIDED]).last()
    if earlier and _levels(earlier) != _levels(order):
        held.stop_loss, held.take_profit = _levels(earlier)
        held.save(update_fields=["stop_loss", "take_profit"])
        now = from_datetime(timezone.now())
        tell(order.book, Refusal(now, order.symbol, "hold", Status.REJECTED, order.cause))
    elif _protections_of(held).filter(status=Status.REJECTED).count() > 1:
        _raise_alarm(order.book, order.symbol, order.cause)


def _make_way(stake: Stake) -> bool:
    """True while a queued order needs the position's shares, or its side of the symbol."""
    queued = [o for o in stake.orders if o.status == Status.QUEUED and o.kind != PROTECT]
    for obstacle in {each for order in queued for each in stake.obstacles_to(order)}:
        _cancel(obstacle)
    return bool(queued)


def _protect(stake: Stake, price: Decimal | None) -> None:
    held, abilities = stake.held, stake.account.abilities
    is_bracketed = any(entry.takes_levels for entry in stake.entries) and abilities.brackets
    if held is None or _levels(held) == (None, None):
        for order in stake.protection if not is_bracketed else ():
            _cancel(order)
        return
    if stake.entries and (abilities.one_side_at_a_time or is_bracketed):
        for entry in _too_slow(stake.entries):
            _cancel(entry)
        return
    instrument = stake.ours.listings[held.symbol].instrument
    quantity = floor_to_step(stake.free, instrument.step)
    stop, target = (nearest_tick(level, instrument.tick) for level in _levels(held))
    wanted = Intent(held.exit_action, quantity, None, stop, target, kind=PROTECT)
    right = [order for order in stake.protection if _serves(order, wanted, stake)]
    passed = _level_passed(held, price) if price and quantity and not right else ""
    # While the broker's quantity is not ours, the price may be of shares that have been split.
    if passed and (stake.differences or _close(held, quantity, passed)):
        return
    if not abilities.levels_on_position:
        for order in stake.protection:
            if order not in right[:1]:
                _cancel(order)
        if stake.protection:
            return
    if right or not quantity or _was_just_refused(_protections_of(held), wanted):
        return
    if (ruling := admit_protection(held.book, held.symbol, wanted)).verdict == Verdict.REFUSED:
        _raise_alarm(held.book, held.symbol, reason_in_words(ruling))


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


def _close(held: Position, quantity: Decimal, reason: str) -> bool:
    """A broker takes no stop that the price has passed, and a backtest would have left by now."""
    exit = Intent(held.exit_action, quantity, exit_reason=reason)
    tried = held.book.orders.filter(symbol=held.symbol, origin=Origin.SYSTEM, reason=reason)
    is_open = next_open(held.book.account, held.symbol) <= timezone.now()
    if not is_open or _was_just_refused(tried.order_by("created_at"), exit):
        return False
    if foresee(held.book, held.symbol, exit, Origin.SYSTEM).verdict != Verdict.CLEARED:
        return False
    return propose(held.book, held.symbol, exit, Origin.SYSTEM).order is not None


def _was_just_refused(orders: QuerySet[Order], wanted: Intent) -> bool:
    """Twice, since once may have been bad luck."""
    recent = orders.filter(created_at__gt=timezone.now() - RETRY_AFTER, status=Status.REJECTED)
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


def _raise_alarm(book: Book, symbol: str, cause: str) -> None:
    trip_breaker(book.guard, f"protection: the broker holds no stop for {symbol}. {cause}")
