"""The order and TWAP executors, which end once their orders have filled."""

from decimal import Decimal
from typing import TypeVar

from brokers.core.intents import Intent
from brokers.core.money import ZERO, to_decimal
from risk.core.executors.configs import Errand, OrderConfig, TwapConfig
from risk.core.executors.desk import Child, Desk
from risk.core.executors.logic import SECOND, Logic, share_of

Settings = TypeVar("Settings", bound=Errand)


class _ErrandLogic(Logic[Settings]):
    manages = False

    @property
    def _count(self) -> int:
        return 1

    def amounts(self) -> dict[str, Decimal]:
        each = share_of(self.config.commitment, 1, self._count)
        return dict.fromkeys(map(str, range(1, self._count + 1)), each)

    def _furthest_entry(self, price: Decimal) -> Decimal:
        return price

    def _begin(self, desk: Desk) -> None:
        super()._begin(desk)
        if not self.config.opens and desk.held:
            asked = to_decimal(self.config.quantity) if self.config.quantity else desk.held.quantity
            self.memory.quantity = min(asked, desk.held.quantity)

    def _take_stock(self, desk: Desk) -> None:
        super()._take_stock(desk)
        if len(self.memory.lots) == self._count:
            self.memory.ending = None  # Whatever came after its last fill.
            self._end("filled", "It filled")
        elif not (self.config.opens or desk.held or desk.working):
            self._end("closed", "Nothing is left of the position")

    def _send_next(self, desk: Desk, intent: Intent) -> str:
        """Gives why it was not cleared."""
        memory, done = self.memory, len(self.memory.lots)
        if self.config.opens:
            return self._enter(desk, str(done + 1), intent)
        quantity = (memory.quantity - sum(memory.lots.values(), ZERO)) / (self._count - done)
        return desk.send(str(done + 1), intent._replace(quantity=quantity, exit_reason="executor"))


class OrderLogic(_ErrandLogic[OrderConfig]):
    def check(self, price: Decimal) -> None:
        # A stop order fills only once the price has come to it.
        super().check(self._furthest_entry(price) if self.config.order_type == "stop" else price)

    def _furthest_entry(self, price: Decimal) -> Decimal:
        side, level = self.config.direction, to_decimal(self.config.price or 0) or price
        return level if self.config.order_type == "stop" else side * min(side * level, side * price)

    def _note_miss(self, child: Child, desk: Desk) -> None:
        self._fail(f"Its order was {child.status}. {child.cause}".strip())

    def _work(self, desk: Desk) -> None:
        config = self.config
        price = to_decimal(config.price) if config.price else None
        intent = Intent(config.action, kind=config.order_type, price=price)
        if not desk.working and (refusal := self._send_next(desk, intent)):
            self._fail(f"The gate did not clear its order: {refusal}")


class TwapLogic(_ErrandLogic[TwapConfig]):
    """A late slice puts the rest off, so that an outage is never followed by a burst."""

    @property
    def _count(self) -> int:
        return self.config.slices

    def _work(self, desk: Desk) -> None:
        config, memory = self.config, self.memory
        if config.opens and not self._is_inside_the_stop(desk.price):
            self._end("stop_loss", "The price passed its stop")
        elif desk.working or desk.time < memory.next_entry:
            return
        elif not self._send_next(desk, Intent(config.action)):
            memory.next_entry = desk.time + config.interval_sec * SECOND
