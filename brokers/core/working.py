"""The simulator with orders that rest, several at a time, as the paper broker fills them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal

from brokers.core.book import LONG, SHORT
from brokers.core.costly import CostlySimulator
from brokers.core.costs import next_charge
from brokers.core.fills import Bar
from brokers.core.intents import ENTRIES, Intent
from brokers.core.money import ZERO, to_decimal
from brokers.core.orders import Status, side_of
from brokers.core.resting import after_entry, resting_fill
from brokers.core.sizing import at_most_held, quantity_for_amount
from brokers.core.terms import Terms


@dataclass(eq=False)
class WorkingOrder:
    """An entry spends its intent's amount. An exit closes `quantity`."""

    intent: Intent
    quantity: Decimal = ZERO
    filled: Decimal = ZERO
    status: Status = Status.WORKING
    cause: str = ""


class OrderSimulator(CostlySimulator):
    """For one symbol. An order that is placed after a close can fill from the next open."""

    def __init__(self, terms: Terms, last_times: Mapping[str, int]) -> None:
        super().__init__(terms, last_times)
        self.orders: list[WorkingOrder] = []
        self.reports_fills = False
        # The level that closed the position in the latest bar, if one did.
        self.closed_by = ""

    def place(self, symbol: str, order: WorkingOrder) -> None:
        if order.intent.action == "hold":
            self._move_levels(symbol, order.intent)
            order.status = Status.FILLED
        else:
            self.orders.append(order)

    def open_bars(self, time: int, bars: Sequence[Bar]) -> None:
        [bar] = bars
        self._note_volumes(time, bars)
        rest, self.closed_by = bar, ""
        self.orders = [each for each in self.orders if each.status == Status.WORKING]
        for order in sorted(self.orders, key=lambda each: each.intent.action in ENTRIES):
            intent = order.intent
            side = LONG if side_of(intent.action) == "buy" else SHORT
            hit = resting_fill(intent.kind, side, intent.price, bar, self.terms.market_bps)
            if hit and intent.action not in ENTRIES:
                self._fill_exit(time, bar.symbol, order, hit.price)
            elif hit:
                self._fill_entry(time, bar.symbol, order, hit.price)
                rest = rest if hit.at_open else after_entry(bar, side, hit.price)
        if held := self.book.positions.get(bar.symbol):
            if time >= next_charge(self._charged_to[bar.symbol]):
                self._charge(time, bar.symbol, to_decimal(rest.open))
            self._check_levels(time, held, rest)
            if bar.symbol not in self.book.positions:
                self.closed_by = self.trades[-1].exit_reason

    def _fill_entry(self, time: int, symbol: str, order: WorkingOrder, price: Decimal) -> None:
        assert order.intent.amount is not None
        wanted = quantity_for_amount(order.intent.amount, price, self.terms)
        order.filled = self._within_volume(symbol, wanted) if wanted > 0 else ZERO
        if order.filled:
            self._open(time, symbol, order.intent, wanted, price)
            order.status = Status.FILLED
        else:
            order.status = Status.REJECTED
            order.cause = "no_volume" if wanted > 0 else "insufficient_capital"

    def _fill_exit(self, time: int, symbol: str, order: WorkingOrder, price: Decimal) -> None:
        if (held := self.book.positions.get(symbol)) is None:
            order.status, order.cause = Status.REJECTED, "no_position"
        elif part := self._within_volume(symbol, left := order.quantity - order.filled):
            quantity = at_most_held(part, held.quantity)
            self._exit(time, symbol, quantity, price, order.intent.exit_reason)
            order.filled += quantity
            if part == left or symbol not in self.book.positions:
                order.status = Status.FILLED
