"""The simulator for terms under which a bar can matter without a signal or a touched level."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal

from brokers.core.book import Position
from brokers.core.costs import carry, next_charge, room_in_bar
from brokers.core.fills import Bar, level_exit, stopped_exit
from brokers.core.intents import ENTRIES, Intent
from brokers.core.money import ZERO, to_decimal
from brokers.core.simulator import Simulator
from brokers.core.sizing import adds_to, at_most_held
from brokers.core.terms import Terms


def simulator_for(terms: Terms, last_times: Mapping[str, int]) -> Simulator:
    is_costly = terms.has_carry or terms.max_volume_share
    return (CostlySimulator if is_costly else Simulator)(terms, last_times)


@dataclass(slots=True)
class _Exit:
    left: Decimal
    reason: str
    has_begun: bool = False


class CostlySimulator(Simulator):
    """Charges borrowing and funding, and keeps fills within a share of each bar's volume."""

    def __init__(self, terms: Terms, last_times: Mapping[str, int]) -> None:
        super().__init__(terms, last_times)
        self._charged_to: dict[str, int] = {}
        self._exits: defaultdict[str, list[_Exit]] = defaultdict(list)
        self._stopped: set[str] = set()
        # Each symbol's latest bar's volume, and our fills in that bar.
        self._volumes: dict[str, tuple[float, list[Decimal]]] = {}
        self._volumes_at: int | None = None

    def open_bars(self, time: int, bars: Sequence[Bar]) -> None:
        self._note_volumes(time, bars)
        self._fill_pending(time, bars, at_close=False)
        for bar in bars:
            if held := self.book.positions.get(bar.symbol):
                if time >= next_charge(self._charged_to[bar.symbol]):
                    self._charge(time, bar.symbol, to_decimal(bar.open))
                self._check_levels(time, held, bar)

    def close_bars(self, time: int, bars: Sequence[Bar]) -> None:
        self._note_volumes(time, bars)  # A caller may have skipped a quiet open.
        super().close_bars(time, bars)

    def submit(self, time: int, symbol: str, intent: Intent) -> None:
        held = self.book.positions.get(symbol)
        # Judged now, as on paper: the rest of an exit may close the position at the next open.
        if held and intent.action in ENTRIES and not adds_to(held, intent):
            self.ignored["already_in_position"] += 1
        else:
            super().submit(time, symbol, intent)

    def busy_from(self) -> int | None:
        if self._stopped or any(self._exits.values()):
            return 0
        if self.terms.has_carry and self._charged_to:
            return next_charge(min(self._charged_to.values()))
        return None

    def being_exited(self, symbol: str) -> Decimal:
        return sum((each.left for each in self._exits[symbol]), ZERO)

    def _note_volumes(self, time: int, bars: Sequence[Bar]) -> None:
        if time != self._volumes_at:
            self._volumes_at = time
            self._volumes |= {bar.symbol: (bar.volume, []) for bar in bars}

    def _fill_exits(self, time: int, symbol: str, intent: Intent | None) -> None:
        super()._fill_exits(time, symbol, intent)
        exits = self._exits[symbol]
        while exits and (part := self._within_volume(symbol, exits[0].left)):
            first, held = exits[0], self.book.positions[symbol]
            if first.has_begun:
                self.continued.add(len(self.trades))
            first.left, first.has_begun = first.left - part, True
            if not first.left:
                exits.pop(0)
            price = self._market_price(symbol, -held.direction)
            self._exit(time, symbol, at_most_held(part, held.quantity), price, first.reason)

    def _send_exit(self, time: int, held: Position, quantity: Decimal, reason: str) -> None:
        self._exits[held.symbol].append(_Exit(quantity, reason))

    def _check_levels(self, time: int, held: Position, bar: Bar) -> None:
        find = stopped_exit if bar.symbol in self._stopped else level_exit
        if hit := find(held, bar, self.terms):
            if hit.reason == "stop_loss":
                self._stopped.add(bar.symbol)
            if part := self._within_volume(bar.symbol, held.quantity):
                self._exit(time, bar.symbol, part, hit.price, hit.reason)

    def _open(
        self, time: int, symbol: str, intent: Intent, quantity: Decimal, price: Decimal
    ) -> None:
        if not (part := self._within_volume(symbol, quantity)):
            self._refuse(time, symbol, intent, "no_volume")
            return
        self.cut_entries += part < quantity
        self._charge(time, symbol, price)
        self._volumes[symbol][1].append(part)
        super()._open(time, symbol, intent, part, price)

    def _exit(self, time: int, symbol: str, quantity: Decimal, price: Decimal, reason: str) -> None:
        self._charge(time, symbol, price)
        self._volumes[symbol][1].append(quantity)
        super()._exit(time, symbol, quantity, price, reason)
        if symbol not in self.book.positions:
            del self._charged_to[symbol]
            self._exits[symbol].clear()
            self._stopped.discard(symbol)

    def _charge(self, time: int, symbol: str, price: Decimal) -> None:
        if held := self.book.positions.get(symbol):
            elapsed = time - self._charged_to[symbol]
            if cost := carry(held.direction, held.quantity * price, elapsed, self.terms):
                self.book.receive(symbol, -cost)
        self._charged_to[symbol] = time

    def _within_volume(self, symbol: str, quantity: Decimal) -> Decimal:
        if not self.terms.max_volume_share:
            return quantity
        return min(quantity, room_in_bar(*self._volumes[symbol], self.terms))
