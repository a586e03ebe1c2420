"""What the simulator reports, and the dicts in which an agent is told."""

from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any, NamedTuple

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Fill(NamedTuple):
    time: int
    symbol: str
    action: str
    quantity: Decimal
    price: Decimal
    fee: Decimal
    # The signed position and the cash, after this fill.
    position: Decimal
    cash: Decimal
    exit_reason: str | None = None
    pnl: Decimal | None = None


class Refusal(NamedTuple):
    time: int
    symbol: str
    action: str
    reason: str
    message: str


def callback_for(event: Fill | Refusal) -> tuple[str, dict[str, Any]]:
    """The name of the agent's method that hears of this event, and its argument."""
    argument = {
        name: float(value) if isinstance(value, Decimal) else value
        for name, value in event._asdict().items()
        if name != "time"
    }
    argument["timestamp"] = (_EPOCH + timedelta(microseconds=event.time)).isoformat()
    if isinstance(event, Refusal):
        return "on_refusal", argument
    argument["side"] = "buy" if event.action in ("buy", "cover") else "sell"
    return "on_fill", argument
