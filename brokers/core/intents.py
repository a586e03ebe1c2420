"""What an agent asks for, and the check that turns its raw signal into that."""

import math
import reprlib
from decimal import Decimal
from typing import Any, NamedTuple

from brokers.core.money import to_decimal

ENTRIES = ("buy", "short")
EXITS = ("sell", "cover")
ACTIONS = ("buy", "sell", "short", "cover", "hold")
NUMBER_KEYS = ("quantity", "fraction", "stop_loss", "take_profit")
TEXT_KEYS = ("exit_reason", "reason")
SIGNAL_KEYS = frozenset(("action", *NUMBER_KEYS, *TEXT_KEYS))
MAX_TEXT_LENGTH = 500
_LEVELS = ("stop_loss", "take_profit")
_KEYS_OF = {
    **dict.fromkeys(ENTRIES, ("quantity", *_LEVELS)),
    **dict.fromkeys(EXITS, ("quantity", "fraction", "exit_reason")),
    "hold": _LEVELS,
}


class MalformedSignal(ValueError):
    pass


class Intent(NamedTuple):
    action: str
    quantity: Decimal | None = None
    fraction: Decimal | None = None
    stop_loss: Decimal | None = None
    take_profit: Decimal | None = None
    exit_reason: str = ""
    reason: str = ""
    # No signal of `on_bar` has the rest. An entry with an amount spends it, and may add to a
    # position. One with a price rests as a limit or stop order.
    amount: Decimal | None = None
    kind: str = ""
    price: Decimal | None = None

    @property
    def changes_nothing(self) -> bool:
        return self.action == "hold" and self.stop_loss is None and self.take_profit is None


HOLD = Intent("hold")


def parse_signal(signal: Any) -> Intent:
    """Check a signal that has been reduced to JSON's types."""
    if signal is None:
        return HOLD
    if not isinstance(signal, dict):
        raise MalformedSignal(
            f'a signal is a dict such as {{"action": "buy"}}, not {reprlib.repr(signal)}'
        )
    if "action" not in signal:
        raise MalformedSignal('the signal has no "action"')
    action = signal["action"]
    if action not in ACTIONS:
        raise MalformedSignal(
            f"unknown action {reprlib.repr(action)}; use one of {', '.join(ACTIONS)}"
        )
    if len(signal) == 1:
        return Intent(action)
    quantity, fraction, stop_loss, take_profit = (_number(signal, key) for key in NUMBER_KEYS)
    exit_reason, reason = (_text(signal, key) for key in TEXT_KEYS)
    return Intent(action, quantity, fraction, stop_loss, take_profit, exit_reason, reason)


def unused_keys(signal: dict[str, Any]) -> list[str]:
    """What a valid signal carries that its action does not read."""
    action = signal["action"]
    read = ("action", "reason", *_KEYS_OF[action])
    return [f"{key} on {action}" for key, value in signal.items() if value and key not in read]


def _number(signal: dict[str, Any], key: str) -> Decimal | None:
    value = signal.get(key)
    if value is None:
        return None
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise MalformedSignal(f"{key} must be a number, not {reprlib.repr(value)}")
    if isinstance(value, float) and math.isnan(value):
        raise MalformedSignal(f"{key} is NaN")
    if abs(value) > 1e300:
        raise MalformedSignal(f"{key} must be finite")
    if key == "quantity" and value < 0:
        raise MalformedSignal(f"quantity must not be negative, but is {value}")
    if key == "fraction" and not 0 <= value <= 1:
        raise MalformedSignal(f"fraction must be from 0 to 1, but is {value}")
    if key in ("stop_loss", "take_profit") and value <= 0:
        raise MalformedSignal(f"{key} is a price and must be above 0, but is {value}")
    return to_decimal(value)


def _text(signal: dict[str, Any], key: str) -> str:
    value = signal.get(key)
    return "" if value is None else str(value)[:MAX_TEXT_LENGTH]
