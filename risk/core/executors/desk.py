"""All that an executor can see and do. An account provides it, and so does a backtest."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from decimal import Decimal
from typing import NamedTuple

from brokers.core.book import Position
from brokers.core.intents import Intent
from brokers.core.money import ZERO, nearest_tick
from brokers.core.orders import Status


class Child(NamedTuple):
    """One of its orders. A slot has one at a time, which is what rules out a duplicate."""

    slot: str
    action: str
    status: Status
    filled: Decimal = ZERO
    stop_loss: Decimal | None = None
    cause: str = ""


@dataclass
class Desk(ABC):
    # By the account's clock, in microseconds, and the latest close.
    time: int
    price: Decimal
    held: Position | None = None
    working: dict[str, Child] = field(default_factory=dict)
    # Since the last step: its orders that ended, and why anything else closed the position.
    ended: list[Child] = field(default_factory=list)
    closed_by: str = ""
    # False while the market is closed or the feed quiet.
    is_current: bool = True
    # Whether entries may rest at the venue beside a position's stop.
    can_rest: bool = True
    tick: Decimal | None = None

    @abstractmethod
    def send(self, slot: str, intent: Intent) -> str:
        """Through the gate. Gives why it was not cleared, or else it is now `working`."""

    @abstractmethod
    def cancel(self, slot: str) -> None:
        """It stays `working` until the venue has confirmed it."""

    def rounded(self, price: Decimal) -> Decimal:
        return (self.tick and nearest_tick(price, self.tick)) or Decimal(f"{price:.12g}")
