"""How many units a signal trades."""

from collections.abc import Mapping
from decimal import Decimal

from brokers.core.book import LONG, Book, Position
from brokers.core.costs import commission
from brokers.core.intents import Intent
from brokers.core.money import ONE, floor_to_step
from brokers.core.terms import Terms

# An agent counts in floats, so "all that I hold" can come out a hair short.
_ALL_BUT_DUST = ONE - Decimal("1e-9")


def free_capital(book: Book, marks: Mapping[str, Decimal]) -> Decimal:
    return book.equity(marks) - book.gross_exposure(marks)


def entry_amount(
    book: Book, marks: Mapping[str, Decimal], size: Decimal, max_positions: int
) -> Decimal:
    """What a percent-sized entry may spend, fee included."""
    return min(free_capital(book, marks), book.equity(marks) / max_positions) * size


def adds_to(held: Position, entry: Intent) -> bool:
    return entry.amount is not None and (entry.action == "buy") == (held.direction == LONG)


def quantity_for_amount(amount: Decimal, price: Decimal, terms: Terms) -> Decimal:
    """The most whose price and commission the amount pays for. Not above zero if there is none."""
    each = price * (ONE + terms.fee)
    quantity = amount / (each + terms.commission_per_share if terms.commission_per_share else each)
    if terms.min_commission:
        quantity = min(quantity, (amount - terms.min_commission) / price)
    return floor_to_step(quantity, terms.quantity_step)


def entry_cost(quantity: Decimal, price: Decimal, terms: Terms) -> Decimal:
    return quantity * price + commission(quantity, price, terms)


def at_most_held(quantity: Decimal, held: Decimal) -> Decimal:
    return held if quantity >= held * _ALL_BUT_DUST else quantity


def exit_quantity(held: Decimal, intent: Intent, step: Decimal | None) -> Decimal:
    if intent.fraction is not None:
        wanted = held * intent.fraction
    elif intent.quantity is not None:
        wanted = intent.quantity
    else:
        return held
    return held if wanted >= held * _ALL_BUT_DUST else floor_to_step(wanted, step)
