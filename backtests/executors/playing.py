"""Steps an executor at each close of a series, as an account does. It needs no sandbox."""

from dataclasses import replace
from typing import NamedTuple

from backtests.engine.feed import Feed
from backtests.engine.replay import Replay
from backtests.engine.run import Result, result_of
from brokers.core.intents import ENTRIES, EXITS, Intent
from brokers.core.money import ZERO, to_decimal
from brokers.core.orders import Status
from brokers.core.simulator import IGNORED
from brokers.core.terms import Terms
from brokers.core.working import OrderSimulator, WorkingOrder
from market.core.series import Series
from risk.core.executors.configs import Config
from risk.core.executors.desk import Child, Desk
from risk.core.executors.kinds import logic_of
from risk.core.planning import plan_order


class Played(NamedTuple):
    result: Result
    ending: str


def play_executor(kind: str, config: Config, series: Series, terms: Terms) -> Played:
    """From the first bar's close, until it has ended and is flat. Raises BadConfig."""
    logic, feed = logic_of(kind, config), Feed([series])
    logic.check(to_decimal(series.close.item(0)))
    simulator = OrderSimulator(terms, feed.last_times)
    replay, slots = Replay(feed, terms, simulator), dict[str, WorkingOrder]()
    while not (replay.is_over or (logic.is_over and not simulator.book.positions)):
        replay.open()
        replay.close_before(replay.step + 1)
        if not (logic.is_over or replay.is_over):
            logic.step(_SimulatedDesk(simulator, series, replay.step - 1, slots))
    result = result_of(replay, None)
    ending = logic.memory.ending
    return Played(result, ending.cause if ending else "It was still at work when the data ended")


class _SimulatedDesk(Desk):
    def __init__(
        self, simulator: OrderSimulator, series: Series, row: int, slots: dict[str, WorkingOrder]
    ) -> None:
        held = simulator.book.positions.get(series.symbol)
        seen = (series.time.item(row), to_decimal(series.close.item(row)), held and replace(held))
        super().__init__(*seen, closed_by=simulator.closed_by)
        self._simulator, self._symbol, self._slots = simulator, series.symbol, slots
        for slot, order in list(slots.items()):
            if self.closed_by and order.status == Status.WORKING:
                order.status = Status.CANCELLED
            if order.status == Status.WORKING:
                self.working[slot] = _child(slot, order)
            else:
                self.ended.append(_child(slot, slots.pop(slot)))

    def send(self, slot: str, intent: Intent) -> str:
        simulator, symbol = self._simulator, self._symbol
        working = [each for each in self._slots.values() if each.status == Status.WORKING]
        entering = (each.intent.amount or ZERO for each in working if each.intent.action in ENTRIES)
        exiting = (each.quantity - each.filled for each in working if each.intent.action in EXITS)
        plan = plan_order(
            *(intent, symbol, simulator.book, {symbol: self.price}, simulator.terms),
            being_entered={symbol: sum(entering, ZERO)},
            being_exited=sum(exiting, ZERO),
            beside_entries=True,
        )
        if plan.idle:
            simulator.ignored[plan.idle] += 1
            return IGNORED[plan.idle]
        self._slots[slot] = order = WorkingOrder(intent, plan.quantity)
        self.working[slot] = _child(slot, order)
        simulator.place(symbol, order)
        return ""

    def cancel(self, slot: str) -> None:
        self._slots.pop(slot).status = Status.CANCELLED
        del self.working[slot]


def _child(slot: str, order: WorkingOrder) -> Child:
    intent = order.intent
    return Child(slot, intent.action, order.status, order.filled, intent.stop_loss, order.cause)
