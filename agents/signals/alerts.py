"""Reads an alert's body. TradingView fills placeholders into text, so numbers may be strings."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from accounts.errors import Invalid
from accounts.text import checked_json_object
from brokers.core.book import LONG, SHORT
from brokers.core.intents import ENTRIES, NUMBER_KEYS, Intent, MalformedSignal, parse_signal

MAX_BYTES = 4_000
_ALIASES = {
    **{"ticker": "symbol", "contracts": "quantity", "comment": "reason", "timenow": "time"},
    "market_position": "position",
}
# `price` and the rest are only kept with the alert. Every order goes at the market.
_KEYS = ("action", "symbol", "position", *NUMBER_KEYS, "reason", "id", "time", "price")
_ALSO_KEPT = ("exchange", "interval")
_ACTIONS = ("buy", "sell", "short", "cover", "close")
_POSITIONS = {"long": LONG, "short": SHORT, "flat": 0}
_LARGEST = 1e15
_EXAMPLE = '{"action": "buy", "symbol": "IBM"}'


class Reading(NamedTuple):
    symbol: str
    # Its action may also be `close`.
    intent: Intent
    # The direction that the sender holds afterwards, if it says.
    position: int | None
    # What tells it from any other for ever, if it has an id or a time.
    identity: str


def read_alert(text: str) -> Reading:
    """Raises Invalid."""
    values = _values(text)
    action, position = (str(values.get(key, "")).strip().lower() for key in ("action", "position"))
    if action not in _ACTIONS:
        raise Invalid("action", f"Choose one of {', '.join(_ACTIONS)}.")
    if position and (position not in _POSITIONS or action not in ("buy", "sell")):
        raise Invalid("position", "Give long, short or flat, with the action buy or sell.")
    numbers = {key: _number(key, values[key]) for key in NUMBER_KEYS if key in values}
    try:
        intent = parse_signal({"action": "buy", **numbers, "reason": values.get("reason")})
    except MalformedSignal as error:
        raise Invalid(str(error).split()[0], f"{error}.") from None
    symbol = str(values.get("symbol", ""))
    # A strategy's order ids recur, and one time can have an exit and an entry.
    is_unique = "id" in values or "time" in values
    named = [values.get("id"), values.get("time"), symbol, action, position]
    identity = json.dumps(named) if is_unique else ""
    return Reading(symbol, intent._replace(action=action), _POSITIONS.get(position), identity)


def symbol_among(symbol: str, own: Sequence[str]) -> str:
    """BINANCE:BTCUSDT.P is BTC/USDT:USDT. With one symbol, the alert need not name it."""
    if symbol in own:
        return symbol
    ticker = _bare(symbol.rpartition(":")[2].upper().removesuffix(".P"))
    found = [each for each in own if not symbol or _bare(each.partition(":")[0]) == ticker]
    if len(found) != 1:
        raise Invalid("symbol", f"Name one of the agent's symbols: {', '.join(own)}.")
    return found[0]


def intents_of(
    reading: Reading, held: int, *, is_leaving: bool
) -> tuple[Intent | None, Intent | None]:
    """What to do now, and what once it is flat.

    `held` is the direction of the book's position or unfilled entry, or 0.
    """
    intent, target = reading.intent, reading.position
    leave = Intent("cover" if held == SHORT else "sell", reason=intent.reason)
    if intent.action == "close":
        return _as(intent, leave.action), None
    if target is None:
        return _as(intent, intent.action), None
    if not target:
        return leave, None
    if (intent.action == "buy") != (target == LONG):
        return _as(intent, "sell" if target == LONG else "cover"), None
    entry = _as(intent, "buy" if target == LONG else "short")
    if held != -target and not is_leaving:
        return entry, None
    # The quantity of a reversal includes what it closes, so the book's own sizing applies.
    return leave if held == -target else None, entry._replace(quantity=None)


def _as(intent: Intent, action: str) -> Intent:
    if action in ENTRIES:
        return intent._replace(action=action, fraction=None)
    return intent._replace(action=action, stop_loss=None, take_profit=None)


def _values(text: str) -> dict[str, Any]:
    try:
        given = json.loads(text)
    except (ValueError, RecursionError):
        given = None
    if not isinstance(given, dict):
        raise Invalid("body", f"Send a JSON object, such as {_EXAMPLE}.")
    values = {}
    for key, value in checked_json_object("body", given).items():
        if (name := _ALIASES.get(key, key)) not in (*_KEYS, *_ALSO_KEPT):
            raise Invalid("body", f"{key!a:.60} is not one of {', '.join(_KEYS)}.")
        if isinstance(value, str) and "{{" in value and name != "reason":
            raise Invalid(name, f"Its sender did not fill in {value!a:.60}.")
        if value not in (None, ""):
            values[name] = value
    return values


def _number(key: str, value: Any) -> float:
    try:
        if not isinstance(value, bool) and abs(number := float(value)) <= _LARGEST:
            return number
    except (TypeError, ValueError, OverflowError):
        pass
    raise Invalid(key, f"{key} must be a number, not {value!a:.60}.")


def _bare(symbol: str) -> str:
    return re.sub(r"=X$|[^A-Z0-9]", "", symbol.upper())
