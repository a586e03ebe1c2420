"""cTrader's integers, to and from our amounts."""

import time
from datetime import UTC, datetime
from decimal import Decimal
from typing import Literal

from brokers.venues.ctrader.enums import TradeSide
from brokers.venues.ctrader.schema import Message

# Of spots, bars and relative levels, whatever the symbol's digits.
PRICE_SCALE = 100_000
VOLUME_SCALE = 100
# How far our clock may be from the broker's.
SKEW_MS = 300_000


def quantity_of(volume: int) -> Decimal:
    return Decimal(volume) / VOLUME_SCALE


def money(holder: Message, amount: int) -> Decimal:
    """Each object has its own exponent. Servers that give none count in cents."""
    return Decimal(amount).scaleb(-(holder.moneyDigits if holder.HasField("moneyDigits") else 2))


def side_of(trade: Message) -> Literal["buy", "sell"]:
    return "buy" if trade.tradeSide == TradeSide.BUY else "sell"


def to_ms(moment: datetime) -> int:
    return int(moment.timestamp() * 1000)


def from_ms(milliseconds: int) -> datetime:
    return datetime.fromtimestamp(milliseconds / 1000, UTC)


def now_ms() -> int:
    return int(time.time() * 1000)
