"""The position and DCA executors, whose stop and target the venue holds."""

from decimal import Decimal
from typing import TypeVar

from brokers.core.book import LONG, Position
from brokers.core.intents import Intent
from brokers.core.money import ZERO, to_decimal
from risk.core.executors.configs import BadConfig, DcaConfig, PositionConfig, Targeted
from risk.core.executors.desk import Child, Desk
from risk.core.executors.logic import LEVELS, Logic, beyond, share_of

Settings = TypeVar("Settings", bound=Targeted)
FIRST = "1"


class _TargetedLogic(Logic[Settings]):
    def check(self, price: Decimal) -> None:
        super().check(price)
        side, target = self.config.direction, self.config.take_profit
        first = self._first_price(price)
        if target is not None and side * to_decimal(target) <= side * first:
            where = "above" if side == LONG else "below"
            raise BadConfig({"take_profit": f"Must be {where} the entry, at {first:.8g}"})

    def _first_price(self, price: Decimal) -> Decimal:
        """A limit beyond the market fills at the market."""
        side, limit = self.config.direction, self.config.entry_price
        return side * min(side * to_decimal(limit), side * price) if limit else price

    def _first_entry(self, desk: Desk) -> Intent:
        limit = self.config.entry_price
        return Intent(
            self.config.order_action,
            take_profit=self._target(desk, self._first_price(desk.price)),
            kind="limit" if limit else "market",
            price=to_decimal(limit) if limit else None,
        )

    def _target(self, desk: Desk, entry: Decimal) -> Decimal | None:
        config = self.config
        if config.take_profit_pct:
            return desk.rounded(beyond(entry, config.direction, config.take_profit_pct))
        return desk.rounded(to_decimal(config.take_profit)) if config.take_profit else None

    def _move_levels(self, desk: Desk) -> None:
        memory, held = self.memory, desk.held
        if held is None or LEVELS in desk.working or desk.time < memory.next_levels:
            return
        stop, filled = self._trailed_stop(desk, held), sum(memory.lots.values(), ZERO)
        target = self._target(desk, held.entry_price) if filled != memory.aimed else None
        target = None if target == held.take_profit else target
        if stop or target:
            memory.next_levels = desk.time + 1
            if desk.send(LEVELS, Intent("hold", stop_loss=stop, take_profit=target)):
                return
        memory.aimed, memory.stop = filled, stop or memory.stop

    def _trailed_stop(self, desk: Desk, held: Position) -> Decimal | None:
        """Only ever tighter, so it follows the best close without remembering it."""
        config, side = self.config, self.config.direction
        if not config.trailing_stop_pct:
            return None
        gain = config.trailing_activation_pct
        if gain and side * desk.price < side * beyond(held.entry_price, side, gain):
            return None
        stop = desk.rounded(beyond(desk.price, -side, config.trailing_stop_pct))
        return stop if side * (stop - (held.stop_loss or self.memory.stop)) > 0 else None


class PositionLogic(_TargetedLogic[PositionConfig]):
    def amounts(self) -> dict[str, Decimal]:
        return {FIRST: self.config.commitment}

    def _furthest_entry(self, price: Decimal) -> Decimal:
        return self._first_price(price)

    def _note_miss(self, child: Child, desk: Desk) -> None:
        if child.slot == FIRST:
            self._fail(f"Its entry was {child.status}. {child.cause}".strip())

    def _work(self, desk: Desk) -> None:
        if self.memory.lots or desk.held:
            self._move_levels(desk)
        elif not desk.working and (refusal := self._enter(desk, FIRST, self._first_entry(desk))):
            self._fail(f"The gate did not clear its entry: {refusal}")


class DcaLogic(_TargetedLogic[DcaConfig]):
    def amounts(self) -> dict[str, Decimal]:
        config = self.config
        weights = [to_decimal(config.size_multiplier) ** n for n in range(config.levels)]
        whole = sum(weights, ZERO)
        return {str(n): share_of(config.commitment, w, whole) for n, w in enumerate(weights, 1)}

    def _furthest_entry(self, price: Decimal) -> Decimal:
        return self._line(price, self.config.levels)

    def _line(self, anchor: Decimal, level: int) -> Decimal:
        first, config = self._first_price(anchor), self.config
        return first + (level - 1) * (beyond(first, -config.direction, config.step_pct) - first)

    def _work(self, desk: Desk) -> None:
        self._move_levels(desk)
        self._drop_outdated_entries(desk)
        memory = self.memory
        if desk.time < memory.next_entry or not self._is_inside_the_stop(desk.price):
            return
        for level in range(1, self.config.levels + 1):
            if (slot := str(level)) in memory.lots or slot in desk.working:
                continue
            intent = self._entry(desk, level)
            if intent is None or self._enter(desk, slot, intent):
                return

    def _entry(self, desk: Desk, level: int) -> Intent | None:
        if level == 1:
            return self._first_entry(desk)
        line, action = desk.rounded(self._line(self.memory.anchor, level)), self.config.order_action
        if not self._is_inside_the_stop(line):
            return None
        if desk.can_rest:
            return Intent(action, kind="limit", price=line)
        is_reached = self.config.direction * (desk.price - line) <= 0
        return Intent(action) if is_reached and not desk.working else None
