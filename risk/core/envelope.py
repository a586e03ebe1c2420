"""Limits on new risk. A breach is refused, and an order is never shrunk to fit."""

from collections.abc import Mapping
from decimal import Decimal, InvalidOperation
from typing import Any, NamedTuple

from brokers.core.money import ONE, ZERO
from brokers.core.terms import InvalidSetting

COUNTED_LIMITS = ("max_consecutive_losses", "max_orders_per_hour")
NUMERIC_LIMITS = (
    *("max_daily_loss_pct", "max_open_exposure", "max_position_size", "max_leverage"),
    *COUNTED_LIMITS,
)
FIELDS = (*NUMERIC_LIMITS, "allowed_symbols", "max_quantity")
_MAX_SYMBOLS = 1_000

# As stored: only the limits that are set, in JSON's types.
Envelope = Mapping[str, Any]


class Usage(NamedTuple):
    """A book, an account or a workspace. Open entries and commitments count as if filled."""

    equity: Decimal = ZERO
    day_start_equity: Decimal = ZERO
    exposure: Decimal = ZERO
    symbol_exposure: Decimal = ZERO
    symbol_quantity: Decimal = ZERO
    orders_last_hour: Decimal = ZERO
    consecutive_losses: Decimal = ZERO
    # Only when one is to start: how many executors would then be at work.
    executors: Decimal = ZERO

    def unspent(self) -> "Usage":
        """For an entry that has no size yet. Exits may make room before it is judged in full."""
        return Usage(equity=self.equity, day_start_equity=self.equity)

    def joined(self, other: "Usage") -> "Usage":
        total = Usage(*(mine + theirs for mine, theirs in zip(self, other, strict=True)))
        longest = max(self.consecutive_losses, other.consecutive_losses)
        return total._replace(consecutive_losses=longest)


def parse_envelope(values: Any) -> dict[str, Any]:
    """A null or missing limit does not apply."""
    if not isinstance(values, Mapping):
        raise InvalidSetting("envelope", "must be an object of limits")
    envelope: dict[str, Any] = {}
    for name, value in values.items():
        if name not in FIELDS:
            raise InvalidSetting(ascii(name), f"is not a limit; they are {', '.join(FIELDS)}")
        if value in (None, [], {}):
            continue
        if name == "allowed_symbols":
            envelope[name] = _symbols(name, value if isinstance(value, list) else None)
        elif name == "max_quantity":
            symbols = _symbols(name, list(value) if isinstance(value, Mapping) else None)
            envelope[name] = {symbol: _positive(name, value[symbol]) for symbol in symbols}
        else:
            envelope[name] = _positive(name, value)
    return envelope


def missing_limits(*envelopes: Envelope) -> list[str]:
    return [name for name in NUMERIC_LIMITS if all(name not in each for each in envelopes)]


def loss_breaches(envelope: Envelope, usage: Usage) -> dict[str, str]:
    """The limits that are spent whatever the next order is. These also trip the breaker."""
    breaches = {}
    loss, start = usage.day_start_equity - usage.equity, usage.day_start_equity
    most = _limit(envelope, "max_daily_loss_pct")
    if most is not None and loss > 0 and loss * 100 >= most * start:
        share = f"{loss * 100 / start:.2f}%" if start > 0 else "everything"
        breaches["max_daily_loss_pct"] = f"today's loss is {share}, and the limit is {most:f}%"
    most = _limit(envelope, "max_consecutive_losses")
    if most is not None and usage.consecutive_losses >= most:
        streak = usage.consecutive_losses
        breaches["max_consecutive_losses"] = f"{streak} losses in a row, and the limit is {most}"
    return breaches


def entry_breaches(
    envelope: Envelope,
    usage: Usage,
    symbol: str,
    quantity: Decimal,
    notional: Decimal,
    lot_size: Decimal = ONE,
) -> dict[str, str]:
    """Each limit that this entry would break, by its field name, with the figures."""
    breaches = loss_breaches(envelope, usage)
    if symbol not in envelope.get("allowed_symbols", [symbol]):
        breaches["allowed_symbols"] = f"{symbol} is not among them"
    exposure = usage.exposure + notional
    leverage = exposure / usage.equity if usage.equity > 0 else Decimal("Infinity")
    limits = {**envelope, "max_quantity": envelope.get("max_quantity", {}).get(symbol)}
    for name, after in (
        ("max_position_size", usage.symbol_exposure + notional),
        ("max_open_exposure", exposure),
        # The same two, as a playbook names them.
        ("max_position_size_quote", usage.symbol_exposure + notional),
        ("total_amount_quote", exposure),
        ("max_leverage", leverage),
        ("max_orders_per_hour", usage.orders_last_hour + 1),
        ("max_quantity", (usage.symbol_quantity + quantity) / lot_size),
    ):
        limit = _limit(limits, name)
        if limit is not None and after > limit:
            breaches[name] = f"this order would make it {after:,.2f}, and the limit is {limit:,}"
    most = _limit(envelope, "max_open_executors")
    if most is not None and usage.executors > most:
        breaches["max_open_executors"] = (
            f"this would make {usage.executors}, and the limit is {most}"
        )
    return breaches


def _limit(envelope: Envelope, name: str) -> Decimal | None:
    return None if envelope.get(name) is None else Decimal(str(envelope[name]))


def _positive(name: str, value: Any) -> float | int:
    try:
        number = float(Decimal(str(value)))
    except (InvalidOperation, ValueError):
        raise InvalidSetting(name, f"must be a number, not {value!r:.40}") from None
    if not 0 < number <= 1e15:
        raise InvalidSetting(name, f"must be above 0 and at most 1e15, not {value}")
    if name == "max_daily_loss_pct" and number > 100:
        raise InvalidSetting(name, "is a percentage, at most 100")
    if name in COUNTED_LIMITS and number % 1:
        raise InvalidSetting(name, "must be a whole number")
    return number if number % 1 else int(number)


def _symbols(name: str, values: list[Any] | None) -> list[str]:
    if values is None or len(values) > _MAX_SYMBOLS or not all(map(_is_symbol, values)):
        shape = "list" if name == "allowed_symbols" else "give a quantity for each of"
        raise InvalidSetting(name, f"must {shape} up to {_MAX_SYMBOLS:,} symbols")
    return values


def _is_symbol(value: Any) -> bool:
    return isinstance(value, str) and 0 < len(value) <= 40 and value.isprintable()
