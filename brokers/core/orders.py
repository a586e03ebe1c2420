"""An order's states, and what passes between us and any broker."""

from decimal import Decimal
from enum import StrEnum
from typing import NamedTuple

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
UNSENT = (Status.WAITING, Status.QUEUED)
OPEN = (*UNSENT, Status.SENDING, Status.UNKNOWN, Status.WORKING)
_AT_THE_BROKER = {Status.WORKING, Status.FILLED, Status.CANCELLED, Status.REJECTED}

# Nothing leads back to QUEUED or SENDING, so no order can be sent twice.
TRANSITIONS: dict[str, set[Status]] = {
    Status.WAITING: {Status.QUEUED, Status.VOIDED},
    Status.QUEUED: {Status.SENDING, Status.VOIDED},
    Status.SENDING: {Status.UNKNOWN, *_AT_THE_BROKER},
    Status.UNKNOWN: _AT_THE_BROKER,
    Status.WORKING: _AT_THE_BROKER - {Status.WORKING},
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


class OrderReport(NamedTuple):
    status: Status
    cause: str = ""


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


def side_of(action: str) -> str:
    return "buy" if action in ("buy", "cover") else "sell"
