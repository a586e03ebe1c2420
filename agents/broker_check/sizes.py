"""The prices and the quantity of the check's orders."""

from decimal import Decimal
from typing import NamedTuple

from brokers.core.instruments import Instrument
from brokers.core.money import ONE, floor_to_step

# Far enough not to fill, and near enough for the bands that brokers put around the price.
_NEAR, _FAR = Decimal("0.98"), Decimal("0.975")
# A broker may value an order at an average price, or a stop at a limit below it.
_ROOM = Decimal("0.98")


class Sizes(NamedTuple):
    """`near` and `far` are two different prices below the market."""

    quantity: Decimal
    near: Decimal
    far: Decimal


def sizes_for(instrument: Instrument, price: Decimal, withheld: Decimal) -> Sizes | None:
    """The least that can be bought, and then sold at `far`. None if the price is too few ticks.

    `withheld` is the share of a purchase that the broker may keep as its fee.
    """
    near = floor_to_step(price * _NEAR, instrument.tick)
    far = min(floor_to_step(price * _FAR, instrument.tick), near - instrument.tick)
    if far <= 0:
        return None
    # A fraction of a share can neither rest nor have a stop.
    step = max(instrument.step, instrument.whole or instrument.step)
    least = max(step, instrument.min_quantity, instrument.min_notional / (far * _ROOM))
    return Sizes(_up_to(_up_to(least, step) / (ONE - withheld), step), near, far)


def _up_to(quantity: Decimal, step: Decimal) -> Decimal:
    return -floor_to_step(-quantity, step)
