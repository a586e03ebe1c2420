"""The grid executor, and the controller that keeps one going."""

from decimal import Decimal
from functools import cached_property
from typing import NamedTuple

from brokers.core.book import LONG
from brokers.core.intents import ENTRIES, Intent
from brokers.core.money import ZERO, to_decimal
from risk.core.executors.configs import BadConfig, GridConfig, GridStrikeConfig
from risk.core.executors.desk import Child, Desk
from risk.core.executors.logic import CLOSE, SECOND, Logic, Memory, beyond, share_of

_EXIT = " exit"


class Level(NamedTuple):
    line: Decimal
    target: Decimal


class GridLogic(Logic[GridConfig]):
    """Its targets rest nowhere, since a broker gives the same shares to only one closing order."""

    @cached_property
    def levels(self) -> dict[str, Level]:
        """From the far end of the range to the end by the stop."""
        config, side = self.config, self.config.direction
        near, far = self._ends
        lines = [far + (near - far) * n / config.levels for n in range(config.levels + 1)]
        gain = config.take_profit_pct
        return {
            str(n): Level(lines[n], beyond(lines[n], side, gain) if gain else lines[n - 1])
            for n in range(1, config.levels + 1)
        }

    def amounts(self) -> dict[str, Decimal]:
        return dict.fromkeys(self.levels, share_of(self.config.commitment, 1, self.config.levels))

    def is_in_range(self, price: Decimal) -> bool:
        return min(self._ends) <= price <= max(self._ends)

    def check(self, price: Decimal) -> None:
        if not self.is_in_range(price):
            field = "start_price" if price < min(self._ends) else "end_price"
            cause = f"The range must include the price, {price:.8g}. Only grid_strike waits for it"
            raise BadConfig({field: cause})

    @cached_property
    def _ends(self) -> tuple[Decimal, Decimal]:
        """The one by the stop, and the far one."""
        low, high = to_decimal(self.config.start_price), to_decimal(self.config.end_price)
        return (low, high) if self.config.direction == LONG else (high, low)

    def _furthest_entry(self, price: Decimal) -> Decimal:
        return self._ends[0]

    def _note_fill(self, child: Child) -> None:
        lots, slot = self.memory.lots, child.slot.removesuffix(_EXIT)
        if child.action in ENTRIES:
            lots[slot] = child.filled
        elif child.slot != CLOSE and child.status == "filled":
            del lots[slot]
        elif child.slot != CLOSE:
            lots[slot] -= child.filled

    def _work(self, desk: Desk) -> None:
        if desk.held is None and self.config.direction * (desk.price - self._ends[1]) > 0:
            self._end("out_of_range", "The price left the range")
            return
        self._take_profits(desk)
        self._drop_outdated_entries(desk)
        if desk.time >= self.memory.next_entry and self._is_inside_the_stop(desk.price):
            self._rest_entries(desk) if desk.can_rest else self._trigger_entries(desk)

    def _take_profits(self, desk: Desk) -> None:
        lots, side = self.memory.lots, self.config.direction
        for slot, level in self.levels.items():
            if side * (desk.price - level.target) < 0 or slot + _EXIT in desk.working:
                continue
            if slot in lots and desk.held:
                quantity = self._still_held(desk, lots[slot], desk.held.quantity)
                exit = Intent(self._exit_action, quantity, exit_reason="take_profit")
                desk.send(slot + _EXIT, exit)
            elif slot in desk.working and desk.working[slot].filled:
                desk.cancel(slot)  # What has filled of it then counts as the level's lot.

    def _still_held(self, desk: Desk, lot: Decimal, held: Decimal) -> Decimal:
        """A fee that is paid in the coin, or a person's sale, comes out of every lot alike."""
        bought = sum(self.memory.lots.values(), ZERO)
        for child in desk.working.values():
            bought += child.filled if child.action in ENTRIES else -child.filled
        return lot * held / bought if held < bought else lot

    def _open_lines(self, desk: Desk) -> dict[str, Decimal]:
        lines = ((slot, desk.rounded(level.line)) for slot, level in self.levels.items())
        lots = self.memory.lots
        return {slot: at for slot, at in lines if slot not in lots and self._is_inside_the_stop(at)}

    def _rest_entries(self, desk: Desk) -> None:
        side, lines = self.config.direction, self._open_lines(desk)
        ahead = [s for s, at in lines.items() if s in desk.working or side * (desk.price - at) > 0]
        most = self.config.max_open_orders
        for slot in ahead[most:]:
            if slot in desk.working:
                desk.cancel(slot)
        for slot in ahead[:most]:
            intent = Intent(self.config.order_action, kind="limit", price=lines[slot])
            if slot not in desk.working and self._enter(desk, slot, intent):
                return

    def _trigger_entries(self, desk: Desk) -> None:
        """One at a time, at market, once a close has crossed its line."""
        side, armed = self.config.direction, self.memory.armed
        for slot, line in self._open_lines(desk).items():
            if side * (desk.price - line) > 0:
                if slot not in armed and slot not in desk.working:
                    armed.append(slot)
            elif slot in armed and not desk.working:
                if self._enter(desk, slot, Intent(self.config.order_action)):
                    return
                armed.remove(slot)


class GridStrikeLogic(Logic[GridStrikeConfig]):
    """Its whole commitment stays reserved between grids."""

    def __init__(self, config: GridStrikeConfig, memory: Memory | None = None) -> None:
        super().__init__(config, memory)
        self._grid = GridLogic(config, self.memory.grid)

    def amounts(self) -> dict[str, Decimal]:
        return self._grid.amounts()

    def check(self, price: Decimal) -> None:
        """It waits for any price."""

    def reserved(self, desk: Desk) -> Decimal:
        taken = {*self._grid.memory.lots, *desk.working}
        return sum((amount for slot, amount in self.amounts().items() if slot not in taken), ZERO)

    def step(self, desk: Desk) -> None:
        memory = self.memory
        if memory.grid is None:
            self._work(desk)
        if memory.grid is not None:
            self._grid.step(desk)
            if self._grid.is_over and memory.grid.ending:
                self._after_a_grid(desk, *memory.grid.ending)

    def _furthest_entry(self, price: Decimal) -> Decimal:
        return self._grid._furthest_entry(price)

    def _work(self, desk: Desk) -> None:
        memory = self.memory
        if (
            desk.is_current
            and desk.time >= memory.next_entry
            and self._grid.is_in_range(desk.price)
        ):
            memory.grid, memory.grids = self._grid.memory, memory.grids + 1

    def _after_a_grid(self, desk: Desk, code: str, cause: str) -> None:
        memory, config = self.memory, self.config
        memory.grid, memory.next_entry, self._grid = None, desk.time + 1, GridLogic(config)
        if code == "stop_loss":
            memory.stop_outs += 1
            memory.next_entry += max(0, config.cooldown_sec * SECOND - 1)
            if memory.stop_outs >= config.max_stop_outs:
                self._end(code, f"Its grids hit their stop as often as allowed: {memory.stop_outs}")
        elif code not in ("time_limit", "out_of_range"):
            self._end(code, cause)
        self.is_over = memory.ending is not None
