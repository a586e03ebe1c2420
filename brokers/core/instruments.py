"""What a real broker can do, as data, so that the gate refuses the rest before it is sent."""

from dataclasses import asdict, dataclass
from decimal import Decimal
from enum import StrEnum
from typing import Any

from brokers.core.money import ONE, ZERO
from brokers.core.orders import KINDS


class Netting(StrEnum):
    # One position in a symbol, so one book owns it at a time.
    NETTED = "netted"
    # Each book has a position of its own.
    HEDGED = "hedged"
    # Coins in a wallet. Books share them, and nothing can be sold short.
    WALLET = "wallet"


@dataclass(frozen=True)
class Abilities:
    """Of an account."""

    netting: Netting
    kinds: tuple[str, ...] = KINDS
    # A stop and a target are fields of the position, and follow its size by themselves.
    levels_on_position: bool = False
    # A market entry takes its stop and target with it, as orders that wake once it has filled.
    brackets: bool = False
    # No order may rest on one side of a symbol while another is sent on the other.
    one_side_at_a_time: bool = False
    # Why it cannot trade at all, such as a grant that may only read.
    barred: str = ""

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Abilities":
        return cls(**{**data, "netting": Netting(data["netting"]), "kinds": tuple(data["kinds"])})


@dataclass(frozen=True)
class Instrument:
    """Quantities are units, never lots. Prices and `min_notional` are in its own `currency`."""

    symbol: str
    currency: str
    step: Decimal
    tick: Decimal
    # The account's currency for one of the instrument's, now.
    rate: Decimal = ONE
    min_quantity: Decimal = ZERO
    max_quantity: Decimal | None = None
    min_notional: Decimal = ZERO
    min_notional_binds_exits: bool = True
    lot_size: Decimal | None = None
    # A quantity that is no multiple of this is a fraction: long, at market, and with no levels.
    whole: Decimal | None = None
    can_short: bool = True
    # Why no position may be opened in it.
    barred: str = ""
    # Its sessions, as seconds from Sunday 00:00 in `zone`. With none, the broker's calendar holds.
    hours: tuple[tuple[int, int], ...] = ()
    zone: str = "UTC"

    def to_json(self) -> dict[str, Any]:
        return {k: str(v) if isinstance(v, Decimal) else v for k, v in asdict(self).items()}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Instrument":
        amounts = {name: Decimal(data[name]) for name in _AMOUNTS if data[name] is not None}
        return cls(**{**data, **amounts, "hours": tuple(map(tuple, data["hours"]))})


_AMOUNTS = (
    *("step", "tick", "rate", "min_quantity", "max_quantity", "min_notional", "lot_size", "whole"),
)
