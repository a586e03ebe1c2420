"""Money and quantities are `Decimal`; bars arrive as floats."""

from decimal import Decimal

ZERO = Decimal(0)
ONE = Decimal(1)


def to_decimal(number: float) -> Decimal:
    """The decimal that was written: 0.1 becomes 0.1, not its binary neighbour."""
    return Decimal(str(number))


def floor_to_step(quantity: Decimal, step: Decimal | None) -> Decimal:
    if step is None:
        return quantity
    return (quantity / step).to_integral_value(rounding="ROUND_FLOOR") * step


def nearest_tick(price: Decimal | None, tick: Decimal) -> Decimal | None:
    return None if price is None else max(ONE, (price / tick).to_integral_value()) * tick


def in_digits(number: Decimal) -> str:
    """For people: at most eight decimals, and no exponent or trailing zeros."""
    return f"{number:.8f}".rstrip("0").rstrip(".")
