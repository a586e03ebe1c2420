"""An order's states, and what passes between us and any broker."""

from datetime import datetime
from decimal import Decimal
from enum import StrEnum
from typing import Literal, NamedTuple

from brokers.core.money import ONE, ZERO
from brokers.core.terms import Terms


class Status(StrEnum):
    # For the market to open, where the gate judges it again.
    WAITING = "waiting"
    QUEUED = "queued"
    SENDING = "sending"
    UNKNOWN = "unknown"
    WORKING = "working"
    FILLED = "filled"
    CANCELLED = "cancelled"
    REJECTED = "rejected"
    VOIDED = "voided"


KINDS = ("market", "limit", "stop")
# The kind of the order that holds a position's stop and target at a real broker.
PROTECT = "protect"
# The action of an execution that trades nothing: its `fee` is a charge for borrowing or funding.
CARRY = "carry"
UNSENT = (Status.WAITING, Status.QUEUED)
SENT = (Status.SENDING, Status.UNKNOWN, Status.WORKING)
OPEN = (*UNSENT, *SENT)
_AT_THE_BROKER = {Status.WORKING, Status.FILLED, Status.CANCELLED, Status.REJECTED}

# Nothing leads back to QUEUED or SENDING, so no order can be sent twice.
TRANSITIONS: dict[str, set[Status]] = {
    Status.WAITING: {Status.QUEUED, Status.VOIDED},
    Status.QUEUED: {Status.SENDING, Status.VOIDED},
    Status.SENDING: {Status.UNKNOWN, *_AT_THE_BROKER},
    Status.UNKNOWN: _AT_THE_BROKER,
    Status.WORKING: {Status.UNKNOWN, *_AT_THE_BROKER} - {Status.WORKING},
    # A fill can cross a cancellation on its way to us.
    Status.CANCELLED: {Status.FILLED},
    Status.FILLED: set(),
    Status.REJECTED: set(),
    Status.VOIDED: set(),
}


class OrderRequest(NamedTuple):
    """`action` is a signal's: `hold` moves the levels of an open position.

    An entry has a `quantity`, or else spends its whole `amount`. It never spends more.
    """

    client_id: str
    book: str
    symbol: str
    action: str
    terms: Terms
    quantity: Decimal | None = None
    amount: Decimal | None = None
    kind: str = "market"
    price: Decimal | None = None
    stop_loss: Decimal | None = None
    take_profit: Decimal | None = None
    # On the simulator: fill at the latest close, if that is current, and not at the next open.
    at_once: bool = False
    quoted: Decimal | None = None
    sent_at: datetime | None = None
    reference: str = ""
    # To a real broker: the entry's levels go with it, and not only after it has filled.
    takes_levels: bool = False


class Report(NamedTuple):
    """`status` is working, filled, cancelled or rejected. The last two may have `filled` some."""

    status: Status
    filled: Decimal = ZERO
    cause: str = ""
    # Whatever the adapter needs to find the order again.
    reference: str = ""


class Execution(NamedTuple):
    """A stop or target has no `client_id` of ours, and says which it was in `level`."""

    id: str
    client_id: str
    book: str
    symbol: str
    action: str
    quantity: Decimal
    price: Decimal
    fee: Decimal
    time: int
    level: str = ""
    rate: Decimal = ONE


def side_of(action: str) -> Literal["buy", "sell"]:
    return "buy" if action in ("buy", "cover") else "sell"
