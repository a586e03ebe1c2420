"""One book's position and open orders in one symbol, and what may be sent for it now."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import timedelta
from decimal import Decimal
from functools import cached_property
from uuid import UUID

from django.utils import timezone

from brokers.core.instruments import Netting
from brokers.core.money import ZERO
from brokers.core.orders import PROTECT, SENT, Status
from brokers.linked.holdings import Holdings
from brokers.models import BrokerAccount, Difference, Order, Position
from brokers.prices import next_open

# A look-up may miss an order for this long without its being lost.
LONGEST_LAG = timedelta(minutes=1)


@dataclass
class Stake:
    account: BrokerAccount
    ours: Holdings
    symbol: str
    held: Position | None = None
    orders: list[Order] = field(default_factory=list)

    @property
    def protection(self) -> list[Order]:
        return [order for order in self.orders if order.kind == PROTECT and order.is_open]

    @property
    def lost_protection(self) -> list[Order]:
        long_ago = timezone.now() - LONGEST_LAG
        unknown = (order for order in self.protection if order.status == Status.UNKNOWN)
        return [order for order in unknown if order.unseen_since and order.unseen_since <= long_ago]

    @property
    def entries(self) -> list[Order]:
        return [order for order in self.orders if order.is_entry and order.status in SENT]

    @property
    def external(self) -> Position | None:
        """The external book's position, where it is mixed with ours at the broker."""
        if self.account.abilities.netting == Netting.HEDGED:
            return None
        there = (held for held in self.ours.positions if held.symbol == self.symbol)
        return next((held for held in there if held.book.is_external), None)

    @property
    def difference(self) -> Difference | None:
        is_hedged = self.account.abilities.netting == Netting.HEDGED
        key = (self.symbol, self.held.book_id if self.held and is_hedged else None)
        return next(
            (row for row in self.ours.differences if (row.symbol, row.book_id) == key), None
        )

    @property
    def free(self) -> Decimal:
        """What the broker holds of the position, and no exit that has been sent is closing.

        Such an exit is the likeliest cause of a shortfall, so the two do not add up.
        """
        return max(ZERO, self.held.quantity - max(self._gone, self._closing)) if self.held else ZERO

    @property
    def is_in_doubt(self) -> bool:
        """The broker has just shown too little of the position, which may be only a stale list."""
        row = self.difference
        return row is not None and not row.confirmed and self._gone > self._closing

    @cached_property
    def is_market_open(self) -> bool:
        return next_open(self.account, self.symbol) <= timezone.now()

    def due(self) -> list[Order]:
        """Queued orders, without an exit that must wait. Its position keeps its stop meanwhile."""
        return [
            order
            for order in self.orders
            if order.status == Status.QUEUED
            and not (order.is_exit and (self.is_in_doubt or not self.is_market_open))
        ]

    def obstacles_to(self, order: Order) -> list[Order]:
        """What must be gone from the broker before this is sent.

        A lost stop holds up no exit. If it turns up after all, it is cancelled.
        """
        abilities = self.account.abilities
        if abilities.levels_on_position or order.action == "hold":
            return []
        others = [each for each in self.protection if each.pk != order.pk]
        if order.is_entry:
            return others if abilities.one_side_at_a_time else []
        if order.is_exit:
            others = [each for each in others if each not in self.lost_protection]
        return others + (self.entries if abilities.one_side_at_a_time else [])

    @property
    def _gone(self) -> Decimal:
        """A shortfall is the external book's first."""
        held, row, external = self.held, self.difference, self.external
        if held is None or row is None:
            return ZERO
        spare = external.quantity if external and external.direction == held.direction else ZERO
        return Decimal(max(ZERO, held.direction * (row.ours - row.theirs) - spare))

    @property
    def _closing(self) -> Decimal:
        return sum((o.left for o in self.orders if o.is_exit and o.status in SENT), ZERO)


def stakes_on(account: BrokerAccount) -> dict[tuple[UUID, str], Stake]:
    ours = Holdings(account)
    orders = defaultdict(list)
    for order in ours.orders:
        orders[order.book_id, order.symbol].append(order)
    held = {(each.book_id, each.symbol): each for each in ours.agents_positions}
    return {key: Stake(account, ours, key[1], held.get(key), orders[key]) for key in held | orders}
