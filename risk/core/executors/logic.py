"""What every executor does at a step: take stock, and then work or wind up."""

from abc import ABC, abstractmethod
from decimal import Decimal
from typing import Generic, NamedTuple, TypeVar

from pydantic import BaseModel

from brokers.core.book import LONG
from brokers.core.intents import ENTRIES, Intent
from brokers.core.money import ONE, ZERO, floor_to_step, to_decimal
from brokers.core.orders import Status
from risk.core.executors.configs import BadConfig, Config
from risk.core.executors.desk import Child, Desk

Settings = TypeVar("Settings", bound=Config)

SECOND = 1_000_000
CLOSE, LEVELS = "close", "levels"
_MOST_REJECTIONS = 3
_DUST = Decimal("1e-14")
_CAUSES = {
    "stop_loss": "The stop was hit",
    "take_profit": "The target was reached",
    "time_limit": "The time limit passed",
}


class Ending(NamedTuple):
    # Also the exit reason of whatever it has yet to close.
    code: str
    cause: str


class Memory(BaseModel):
    """All that it keeps between steps. It is stored with the orders of the same step."""

    started: int | None = None
    # The price at its start.
    anchor: Decimal = ZERO
    stop: Decimal = ZERO
    # What each entry has filled, and a grid has not closed again.
    lots: dict[str, Decimal] = {}
    # A grid's lines that the price has yet to cross, where no order can rest.
    armed: list[str] = []
    # What the position had filled when its target was last set.
    aimed: Decimal = ZERO
    # What an errand is to close.
    quantity: Decimal = ZERO
    # No entry, or no change of levels, goes before these times.
    next_entry: int = 0
    next_levels: int = 0
    rejections: int = 0
    ending: Ending | None = None
    # A controller's own.
    grid: "Memory | None" = None
    grids: int = 0
    stop_outs: int = 0


def beyond(price: Decimal, direction: int, percentage: float) -> Decimal:
    return price * (ONE + direction * to_decimal(percentage) / 100)


def share_of(total: Decimal, part: Decimal | int, whole: Decimal | int) -> Decimal:
    """Rounded down, so that the shares never add up to more than the total."""
    return floor_to_step(total * part / whole, _DUST)


class Logic(ABC, Generic[Settings]):
    # Whether it needs to start flat, and closes its position before it ends.
    manages = True

    def __init__(self, config: Settings, memory: Memory | None = None) -> None:
        self.config, self.memory = config, memory or Memory()
        self.is_over = False

    @abstractmethod
    def amounts(self) -> dict[str, Decimal]:
        """What each of its entries spends, by slot."""

    @abstractmethod
    def _furthest_entry(self, price: Decimal) -> Decimal:
        """The one nearest to its stop, were it to start at this price."""

    @abstractmethod
    def _work(self, desk: Desk) -> None: ...

    def check(self, price: Decimal) -> None:
        """Raises BadConfig if it makes no sense at this price."""
        side, stop = self.config.direction, self.config.stop_loss
        if stop is not None:
            bound = side * min(side * self._furthest_entry(price), side * price)
            if side * to_decimal(stop) >= side * bound:
                where = "below" if side == LONG else "above"
                cause = f"Must be {where} the price and every entry, so {where} {bound:.8g}"
                raise BadConfig({"stop_loss": cause})

    def reserved(self, desk: Desk) -> Decimal:
        """What it may yet spend, beyond its position and its open orders."""
        taken = {*self.memory.lots, *desk.working}
        free = (amount for slot, amount in self.amounts().items() if slot not in taken)
        return ZERO if self.memory.ending else sum(free, ZERO)

    def step(self, desk: Desk) -> None:
        memory = self.memory
        if memory.started is None:
            if not desk.is_current:
                return
            self._begin(desk)
        self._take_stock(desk)
        if not memory.ending and desk.is_current:
            self._work(desk)
        if memory.ending:
            self._wind_up(desk, memory.ending)

    def _begin(self, desk: Desk) -> None:
        config, memory = self.config, self.memory
        memory.started, memory.anchor = desk.time, desk.price
        try:
            self.check(desk.price)
        except BadConfig as error:
            self._fail(f"The price moved before it could start. {error}")
        if config.stop_loss:
            memory.stop = desk.rounded(to_decimal(config.stop_loss))
        elif config.stop_loss_pct:
            furthest = self._furthest_entry(desk.price)
            memory.stop = desk.rounded(beyond(furthest, -config.direction, config.stop_loss_pct))

    def _take_stock(self, desk: Desk) -> None:
        memory = self.memory
        for child in desk.ended:
            if child.filled:
                memory.rejections = 0
                self._note_fill(child)
        if desk.held and desk.held.stop_loss and self.memory.lots:
            memory.stop = desk.held.stop_loss  # Whoever moved it, later entries keep it there.
        if desk.closed_by or (memory.lots and desk.held is None and self._expects_a_position(desk)):
            code = desk.closed_by or "closed"
            self._end(code, _CAUSES.get(code, f"Its position was closed: {code}"))
        missed = [each for each in desk.ended if not each.filled and each.status != Status.FILLED]
        for child in missed:
            self._note_miss(child, desk)
        if rejected := [each for each in missed if each.status == Status.REJECTED]:
            memory.rejections += 1
            if memory.rejections >= _MOST_REJECTIONS:
                cause = f"The broker kept rejecting its orders: {rejected[-1].cause}"
                memory.ending = Ending("failed", cause)
        limit = getattr(self.config, "time_limit_sec", None)
        if limit and desk.time >= (memory.started or 0) + limit * SECOND:
            self._end("time_limit", _CAUSES["time_limit"])

    def _expects_a_position(self, desk: Desk) -> bool:
        """At a real broker, an exit's fill can be booked before the order is known to be over."""
        return self.config.opens and all(each.action in ENTRIES for each in desk.working.values())

    def _note_fill(self, child: Child) -> None:
        if child.slot not in (CLOSE, LEVELS):
            self.memory.lots[child.slot] = child.filled

    def _note_miss(self, child: Child, desk: Desk) -> None:
        """It is not sent again at the same price."""
        if child.action in ENTRIES:
            self.memory.next_entry = max(self.memory.next_entry, desk.time + 1)

    def _wind_up(self, desk: Desk, ending: Ending) -> None:
        for child in list(desk.working.values()):
            if child.action in ENTRIES:
                desk.cancel(child.slot)
        must_close = self.manages and desk.held is not None and ending.code != "failed"
        if must_close and not desk.working:
            desk.send(CLOSE, Intent(self._exit_action, exit_reason=ending.code))
        self.is_over = not must_close and not desk.working

    def _enter(self, desk: Desk, slot: str, intent: Intent) -> str:
        """Gives why it was not cleared."""
        amount = self.amounts()[slot]
        return desk.send(slot, intent._replace(amount=amount, stop_loss=self.memory.stop))

    def _drop_outdated_entries(self, desk: Desk) -> None:
        """As it filled, such an entry would put a stop that has been moved back."""
        for child in list(desk.working.values()):
            if child.action in ENTRIES and child.stop_loss != self.memory.stop:
                desk.cancel(child.slot)

    def _is_inside_the_stop(self, price: Decimal) -> bool:
        return self.config.direction * (price - self.memory.stop) > 0

    def _end(self, code: str, cause: str) -> None:
        self.memory.ending = self.memory.ending or Ending(code, cause)

    def _fail(self, cause: str) -> None:
        self._end("failed", cause)

    @property
    def _exit_action(self) -> str:
        return "sell" if self.config.direction == LONG else "cover"
