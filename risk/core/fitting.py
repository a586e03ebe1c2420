"""Fits a planned order to a real broker's steps, and says why the broker could not take it."""

from decimal import Decimal
from typing import NamedTuple

from brokers.core.book import Position
from brokers.core.instruments import Abilities, Instrument
from brokers.core.intents import ENTRIES, EXITS, Intent
from brokers.core.money import ONE, floor_to_step, nearest_tick
from brokers.core.orders import PROTECT
from brokers.core.terms import Terms
from risk.core.planning import Plan


class Fit(NamedTuple):
    intent: Intent
    plan: Plan
    objection: str


def fit_order(
    intent: Intent,
    plan: Plan,
    held: Position | None,
    mark: Decimal,
    terms: Terms,
    instrument: Instrument,
    abilities: Abilities,
) -> Fit:
    """Rounding down to a step is sizing. An order that is too large is refused, never shrunk."""
    prices = {name: nearest_tick(getattr(intent, name), instrument.tick) for name in _PRICES}
    intent = intent._replace(**prices)  # type: ignore[arg-type]
    # A share of the capital, or of a position, is a whole number unless the agent has a step.
    usual_step = max(instrument.step, terms.quantity_step or instrument.whole or instrument.step)
    if intent.action in ENTRIES:
        unit = max(mark, intent.price or mark) * instrument.rate
        assert plan.amount is not None
        affordable = plan.amount / (unit * (ONE + terms.fee))
        quantity = (
            floor_to_step(affordable, usual_step)
            if plan.by_amount
            else floor_to_step(plan.quantity, instrument.step)
        )
        if quantity > affordable:
            return Fit(intent, Plan(idle="insufficient_capital"), "")
        plan = plan._replace(quantity=quantity, notional=quantity * unit, by_amount=False)
    elif intent.action in EXITS:
        is_share = intent.fraction is not None and held and plan.quantity < held.quantity
        step = usual_step if is_share else instrument.step
        plan = plan._replace(quantity=floor_to_step(plan.quantity, step))
    objection = (
        abilities.barred
        or _entry_objection(intent, held, instrument, abilities)
        or _size_objection(intent, plan.quantity, intent.price or mark, instrument)
        or _fraction_objection(intent, plan.quantity, held, instrument)
    )
    return Fit(intent, plan, objection and f"broker: {objection}")


_PRICES = ("price", "stop_loss", "take_profit")


def _entry_objection(
    intent: Intent, held: Position | None, instrument: Instrument, abilities: Abilities
) -> str:
    if intent.action not in ENTRIES:
        return ""
    if (kind := intent.kind or "market") not in abilities.kinds:
        return f"this account takes no {kind} orders"
    if intent.action == "short" and not instrument.can_short:
        return f"{instrument.symbol} cannot be sold short here"
    if kind != "market" and abilities.one_side_at_a_time and held and _has_levels(held):
        return "an entry cannot rest beside the position's stop or target"
    return instrument.barred


def _size_objection(
    intent: Intent, quantity: Decimal, price: Decimal, instrument: Instrument
) -> str:
    if intent.action == "hold":
        return ""
    symbol, least = instrument.symbol, max(instrument.min_quantity, instrument.step)
    if quantity < least:
        return f"the smallest order in {symbol} is {_units(least, instrument)}"
    if instrument.max_quantity is not None and quantity > instrument.max_quantity:
        return f"the largest order in {symbol} is {_units(instrument.max_quantity, instrument)}"
    is_bound = intent.action in ENTRIES or instrument.min_notional_binds_exits
    if is_bound and quantity * price < instrument.min_notional:
        worth = f"{instrument.min_notional.normalize():f} {instrument.currency}"
        return f"an order in {symbol} must be worth at least {worth}"
    return ""


def _fraction_objection(
    intent: Intent, quantity: Decimal, held: Position | None, instrument: Instrument
) -> str:
    if instrument.whole is None:
        return ""
    is_plain = intent.action in ("buy", "sell") and intent.kind in ("", "market")
    if quantity % instrument.whole and not is_plain:
        return "a fraction of a share can only be bought or sold at market"
    change = quantity if intent.action in ENTRIES else -quantity
    after = (held.quantity if held else 0) + change * (intent.kind != PROTECT)
    if after % instrument.whole and (_has_levels(intent) or (held and _has_levels(held))):
        return "a position with a fraction of a share can have no stop or target"
    return ""


def _has_levels(owner: Intent | Position) -> bool:
    return owner.stop_loss is not None or owner.take_profit is not None


def _units(quantity: Decimal, instrument: Instrument) -> str:
    lots = (
        f" ({(quantity / instrument.lot_size).normalize():f} lots)" if instrument.lot_size else ""
    )
    return f"{quantity.normalize():f} units{lots}"
