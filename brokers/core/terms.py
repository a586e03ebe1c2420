"""The settings that decide how signals become fills."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from decimal import Decimal, InvalidOperation
from typing import Any

SIZINGS = ("percent", "signal")
FILLS = ("next_open", "close")


class InvalidSetting(ValueError):
    def __init__(self, name: str, cause: str) -> None:
        super().__init__(f"{name} {cause}")
        self.name = name
        self.cause = cause


@dataclass(frozen=True, slots=True)
class Terms:
    capital: Decimal = Decimal(10_000)
    fee: Decimal = Decimal("0.001")
    slippage_bps: Decimal = Decimal(5)
    sizing: str = "percent"
    size: Decimal = Decimal("0.95")
    max_positions: int | None = None
    fill: str = "next_open"
    risk_free: Decimal = Decimal("0.02")
    quantity_step: Decimal | None = None
    commission_per_share: Decimal | None = None
    min_commission: Decimal | None = None
    spread_bps: Decimal | None = None
    borrow_rate: Decimal | None = None
    funding_rate: Decimal | None = None
    max_volume_share: Decimal | None = None

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> "Terms":
        """Check settings from a form, a flag or JSON. A missing or null one takes its default."""
        given = {name: value for name, value in values.items() if value is not None}
        terms = cls(**{name: _parse_setting(name, value) for name, value in given.items()})
        if terms.spread_bps and terms.market_bps >= 10_000:
            raise InvalidSetting("spread_bps", "must, halved and with slippage, be below 10,000")
        return terms

    @property
    def market_bps(self) -> Decimal:
        """How far a market or stop order fills from the bar's price."""
        return self.slippage_bps + self.spread_bps / 2 if self.spread_bps else self.slippage_bps

    @property
    def has_carry(self) -> bool:
        return bool(self.borrow_rate or self.funding_rate)

    def told(self) -> dict[str, float]:
        """An agent's `context` has the fee, and those of the optional costs that are on."""
        costs = {name: float(value) for name in COST_NAMES if (value := getattr(self, name))}
        return {"fee_rate": float(self.fee), **costs}

    def to_json(self) -> dict[str, Any]:
        values = {name: getattr(self, name) for name in SETTING_NAMES}
        return {
            name: float(value) if isinstance(value, Decimal) else value
            for name, value in values.items()
        }


SETTING_NAMES = tuple(field.name for field in fields(Terms))
# Each is off unless it is given.
COST_NAMES = SETTING_NAMES[SETTING_NAMES.index("quantity_step") :]


@dataclass(frozen=True, slots=True)
class Range:
    """`above` and `below` leave out that end itself."""

    least: float
    most: float
    rule: str
    above: bool = False
    below: bool = False

    def holds(self, number: float) -> bool:
        is_left_out = (self.above and number == self.least) or (self.below and number == self.most)
        return self.least <= number <= self.most and not is_left_out


_CHOICES = {"sizing": SIZINGS, "fill": FILLS}
_BASIS_POINTS = Range(0, 10_000, "must be from 0 to below 10,000 basis points", below=True)
_AMOUNT = Range(0, 1e9, "must be an amount from 0 to 1e9")
RANGES = {
    "capital": Range(1e-8, 1e15, "must be above 0 and at most 1e15"),
    "fee": Range(0, 1, "must be a fraction from 0 to below 1 (0.001 is 0.1%)", below=True),
    "slippage_bps": _BASIS_POINTS,
    "size": Range(0, 1, "must be a fraction above 0 and at most 1 (0.95 is 95%)", above=True),
    "max_positions": Range(1, 10_000, "must be a whole number from 1 to 10,000"),
    "risk_free": Range(
        -1, 1, "must be a fraction between -1 and 1 (0.02 is 2%)", above=True, below=True
    ),
    "quantity_step": Range(1e-18, 1e15, "must be above 0 and at most 1e15"),
    "commission_per_share": _AMOUNT,
    "min_commission": _AMOUNT,
    "spread_bps": _BASIS_POINTS,
    "borrow_rate": Range(0, 10, "must be a yearly rate from 0 to 10 (0.03 is 3%)"),
    "funding_rate": Range(-10, 10, "must be a yearly rate from -10 to 10 (0.1 is 10%)"),
    "max_volume_share": Range(1e-9, 1, "must be above 0 and at most 1 (0.1 is 10%)"),
}


def _parse_setting(name: str, value: Any) -> Any:
    if name in _CHOICES:
        if value not in _CHOICES[name]:
            raise InvalidSetting(name, f"must be {' or '.join(_CHOICES[name])}, not {value!r}")
        return value
    if name not in RANGES:
        raise InvalidSetting(name, f"is not a setting; they are {', '.join(SETTING_NAMES)}")
    try:
        # Through a float, so that a setting is the same after it has been stored as JSON.
        number = float(Decimal(str(value)))
    except (InvalidOperation, ValueError):
        raise InvalidSetting(name, f"must be a number, not {value!r}") from None
    if not RANGES[name].holds(number) or (name == "max_positions" and number % 1):
        raise InvalidSetting(name, f"{RANGES[name].rule}, not {value}")
    return int(number) if name == "max_positions" else Decimal(str(number))
