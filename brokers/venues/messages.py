"""What passes between the kernel and a real broker.

Quantities are units, never lots. Prices are in the instrument's currency, and money is in the
account's. Symbols are spelt as our users spell them. Times are aware.
"""

from datetime import datetime
from decimal import Decimal
from typing import Literal, NamedTuple

from brokers.core.instruments import Abilities
from brokers.core.money import ONE, ZERO
from brokers.core.orders import Report as Report

# Added to a bracketed entry's client id, it names the stop and target that came with it.
LEGS = "-x"


class Offer(NamedTuple):
    """An account that a grant opens. `id` is the same for whoever links it, and says which."""

    id: str
    name: str
    currency: str
    live: bool
    # Which of the broker's products it is, where one login has several.
    market: str = ""


class Ticket(NamedTuple):
    """An order that the gate has cleared, already rounded to the instrument's step and tick.

    The kind `protect` holds `stop_loss`, `take_profit` or both for `quantity` of a position, until
    cancelled. When one fills, the other must go. An entry has levels only if it is a market order
    and the account has `brackets` or `levels_on_position`.
    """

    # At most 30 characters from a-z, 0-9 and the hyphen, which leaves room for a suffix.
    client_id: str
    # The book: 32 hexadecimal digits.
    owner: str
    symbol: str
    side: Literal["buy", "sell"]
    quantity: Decimal
    kind: str
    # It must never open or add to a position.
    reduces: bool
    # Just before it was sent, or for a new one, now.
    sent_at: datetime
    # The price at which the gate judged it.
    quoted: Decimal
    price: Decimal | None = None
    stop_loss: Decimal | None = None
    take_profit: Decimal | None = None
    # The latest that a report gave. Legs start with their entry's.
    reference: str = ""


class Deal(NamedTuple):
    """One execution, ours or not. Its `id` never changes, and no other event has it."""

    id: str
    time: datetime
    symbol: str
    side: Literal["buy", "sell"]
    quantity: Decimal
    price: Decimal
    # All that it cost, with the worth of anything `withheld`.
    fee: Decimal = ZERO
    rate: Decimal = ONE
    # The ticket's, for any order that a ticket made. Another program's id, or none, is manual.
    client_id: str = ""
    level: Literal["", "stop_loss", "take_profit"] = ""
    # The book whose position it changed, where the broker labels positions.
    owner: str = ""
    # Units of a purchase that the broker kept as its fee.
    withheld: Decimal = ZERO


class Happening(NamedTuple):
    """What changed the account without a trade. Signs are from the account's side.

    A split has the `ratio` of new units to old, or failing that the `quantity` that it added. A
    transfer or a fee with a `quantity` moved that much of the symbol, and no money.
    """

    id: str
    time: datetime
    kind: Literal["split", "dividend", "swap", "funding", "interest", "fee", "transfer"]
    amount: Decimal = ZERO
    symbol: str = ""
    quantity: Decimal = ZERO
    ratio: Decimal | None = None
    owner: str = ""


class Holding(NamedTuple):
    """`quantity` is signed, and includes what open orders reserve. `price` is the latest."""

    symbol: str
    quantity: Decimal
    price: Decimal
    rate: Decimal = ONE
    owner: str = ""
    lot_size: Decimal | None = None


class Standing(NamedTuple):
    """`available` is what new positions could spend without borrowing more."""

    balance: Decimal
    equity: Decimal
    available: Decimal
    holdings: list[Holding]
    abilities: Abilities


class Candle(NamedTuple):
    start: datetime
    open: float
    high: float
    low: float
    close: float
    volume: float


class Article(NamedTuple):
    """The text is as of `updated`, which can be later than the period that was asked for."""

    id: str
    published: datetime
    updated: datetime
    headline: str
    summary: str
    source: str
    url: str
