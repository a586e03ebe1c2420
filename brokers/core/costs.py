"""What a fill and a held position cost, and how much of a bar may be traded."""

from collections.abc import Iterable
from decimal import Decimal

from brokers.core.book import SHORT
from brokers.core.money import ZERO, floor_to_step, to_decimal
from brokers.core.terms import Terms

_DAY = 86_400_000_000
_YEAR = Decimal("365.25") * _DAY


def commission(quantity: Decimal, price: Decimal, terms: Terms) -> Decimal:
    fee = quantity * price * terms.fee
    if terms.commission_per_share:
        fee += quantity * terms.commission_per_share
    return max(fee, terms.min_commission) if terms.min_commission else fee


def carry(direction: int, value: Decimal, microseconds: int, terms: Terms) -> Decimal:
    """What holding a position of this value costs. Funding that is received makes it negative."""
    rate = direction * (terms.funding_rate or ZERO)
    if direction == SHORT:
        rate += terms.borrow_rate or ZERO
    return value * rate * microseconds / _YEAR


def next_charge(charged_to: int) -> int:
    """The next midnight, UTC. The first bar from then on charges the position."""
    return (charged_to // _DAY + 1) * _DAY


def room_in_bar(volume: float, traded: Iterable[Decimal], terms: Terms) -> Decimal:
    """How many more units one book may trade in it."""
    assert terms.max_volume_share is not None
    room = to_decimal(volume) * terms.max_volume_share
    for quantity in traded:
        room -= quantity
    # An earlier fill that took all the room may have left a rounding error.
    return floor_to_step(room, terms.quantity_step) if room > volume * 1e-15 else ZERO
