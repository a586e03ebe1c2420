"""Sizes an intent into the order that the gate will judge."""

from collections.abc import Collection, Mapping
from decimal import Decimal
from typing import NamedTuple

from brokers.core.book import LONG, Book, Position
from brokers.core.intents import ENTRIES, Intent
from brokers.core.money import ZERO, floor_to_step
from brokers.core.sizing import entry_amount, exit_quantity, free_capital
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
    symbol_count: int = 1,
    being_entered: Collection[str] = (),
    being_exited: Decimal = ZERO,
) -> Plan:
    """`being_entered` and `being_exited` are what the book's open orders already do."""
    held = book.positions.get(symbol)
    if intent.action in ENTRIES:
        if held or symbol in being_entered:
            return Plan(idle="already_in_position")
        return _entry(intent, book, marks, marks[symbol], terms, symbol_count)
    if intent.action == "hold":
        if intent.changes_nothing:
            return Plan(idle="hold")
        return (
            Plan(adds_risk=_loosens(held, intent)) if held else Plan(idle="levels_without_position")
        )
    if held is None or held.quantity <= being_exited:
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
    symbol_count: int,
) -> Plan:
    if terms.sizing == "signal" and intent.quantity is not None:
        quantity = floor_to_step(intent.quantity, terms.quantity_step)
        if not quantity:
            return Plan(idle="zero_quantity")
        return Plan(quantity, quantity * price, free_capital(book, marks), adds_risk=True)
    amount = entry_amount(book, marks, terms.size, terms.max_positions or symbol_count)
    if amount <= 0:
        return Plan(idle="insufficient_capital")
    return Plan(amount / price, amount, amount, by_amount=True, adds_risk=True)


def _loosens(held: Position, intent: Intent) -> bool:
    old, new = held.stop_loss, intent.stop_loss
    return old is not None and new is not None and held.direction * (new - old) < 0
