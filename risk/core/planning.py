"""Sizes an intent into the order that the gate will judge."""

from collections.abc import Mapping
from decimal import Decimal
from types import MappingProxyType
from typing import NamedTuple

from brokers.core.book import LONG, Book, Position
from brokers.core.intents import ENTRIES, Intent
from brokers.core.money import ZERO, floor_to_step
from brokers.core.sizing import adds_to, at_most_held, entry_amount, exit_quantity, free_capital
from brokers.core.terms import Terms


class Plan(NamedTuple):
    """`amount` is the most that an entry may spend. `idle` says why there is nothing to send."""

    quantity: Decimal = ZERO
    notional: Decimal = ZERO
    amount: Decimal | None = None
    by_amount: bool = False
    adds_risk: bool = False
    idle: str = ""


def plan_order(
    intent: Intent,
    symbol: str,
    book: Book,
    marks: Mapping[str, Decimal],
    terms: Terms,
    *,
    being_entered: Mapping[str, Decimal] = MappingProxyType({}),
    being_exited: Decimal = ZERO,
    unsized: bool = False,
    beside_entries: bool = False,
) -> Plan:
    """The book's open orders already spend `being_entered`, by symbol, and close `being_exited`.

    An `unsized` entry asks for nothing yet. It is planned and judged again when its turn comes.
    Only an executor's entry may go `beside_entries` in the same symbol.
    """
    held = book.positions.get(symbol)
    if intent.action in ENTRIES:
        if (symbol in being_entered and not beside_entries) or (held and not adds_to(held, intent)):
            return Plan(idle="already_in_position")
        if unsized:
            return Plan(adds_risk=True)
        if not held and len({*book.positions, *being_entered} - {symbol}) >= (
            terms.max_positions or 1
        ):
            return Plan(idle="max_positions")
        price = max(marks[symbol], intent.price or ZERO)
        return _entry(intent, book, marks, price, terms, sum(being_entered.values(), ZERO))
    if intent.action == "hold":
        if intent.changes_nothing:
            return Plan(idle="hold")
        return (
            Plan(adds_risk=_loosens(held, intent)) if held else Plan(idle="levels_without_position")
        )
    if held is None or at_most_held(being_exited, held.quantity) == held.quantity:
        return Plan(idle="no_position")
    if (intent.action == "sell") != (held.direction == LONG):
        return Plan(idle="wrong_side")
    quantity = exit_quantity(held.quantity - being_exited, intent, terms.quantity_step)
    return Plan(quantity) if quantity else Plan(idle="zero_quantity")


def _entry(
    intent: Intent,
    book: Book,
    marks: Mapping[str, Decimal],
    price: Decimal,
    terms: Terms,
    spoken_for: Decimal,
) -> Plan:
    free = free_capital(book, marks) - spoken_for
    if (amount := intent.amount) is not None:
        if not 0 < amount <= free:
            return Plan(idle="insufficient_capital")
        return Plan(amount / price, amount, amount, by_amount=True, adds_risk=True)
    if terms.sizing == "signal" and intent.quantity is not None:
        quantity = floor_to_step(intent.quantity, terms.quantity_step)
        if not quantity:
            return Plan(idle="zero_quantity")
        return Plan(quantity, quantity * price, free, adds_risk=True)
    amount = min(entry_amount(book, marks, terms.size, terms.max_positions or 1), free * terms.size)
    if amount <= 0:
        return Plan(idle="insufficient_capital")
    return Plan(amount / price, amount, amount, by_amount=True, adds_risk=True)


def _loosens(held: Position, intent: Intent) -> bool:
    old, new = held.stop_loss, intent.stop_loss
    return old is not None and new is not None and held.direction * (new - old) < 0
