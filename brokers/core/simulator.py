"""The backtest's venue: the order in which signals, levels and marks apply within a bar."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal

from brokers.core.book import LONG, SHORT, Book, Position, Trade
from brokers.core.costs import commission
from brokers.core.events import Fill, Refusal
from brokers.core.fills import Bar, level_exit, slipped
from brokers.core.intents import ENTRIES, EXITS, Intent
from brokers.core.money import ONE, ZERO, floor_to_step, to_decimal
from brokers.core.sizing import (
    adds_to,
    at_most_held,
    entry_amount,
    entry_cost,
    exit_quantity,
    free_capital,
    quantity_for_amount,
)
from brokers.core.terms import Terms

# Why a signal did nothing, as the user is told.
IGNORED = {
    "already_in_position": "an entry came while a position was open",
    "no_position": "an exit came while flat",
    "wrong_side": "an exit was for the wrong side (sell closes a long, cover a short)",
    "levels_without_position": "new levels came while flat",
    "zero_quantity": "the quantity came to zero",
    "insufficient_capital": "the entry needed more than the free capital",
    "max_positions": "max_positions were already open",
    "no_volume": "max_volume_share left the entry none of its bar's volume",
}
# Those of which `on_refusal` is told.
REFUSED = ("insufficient_capital", "max_positions", "no_volume")


class Simulator:
    """For each timestamp: `open_bars`, then `submit` each signal, then `close_bars`.

    `last_times` holds the time of each symbol's last bar, in the order of the symbols.
    Fills are added to `events` only while `reports_fills` is set.
    """

    def __init__(self, terms: Terms, last_times: Mapping[str, int]) -> None:
        self.terms = terms
        self.book = Book(terms.capital)
        self.marks: dict[str, float] = {}
        self.pending: dict[str, Intent] = {}
        self.trades: list[Trade] = []
        # When each symbol's open position was added to.
        self.additions: dict[str, list[int]] = {}
        self.events: list[Fill | Refusal] = []
        self.reports_fills = True
        self.ignored: Counter[str] = Counter()
        self.liquidated = False
        # Asked just before each entry is sized, with its time, symbol and intent.
        self.may_enter: Callable[[int, str, Intent], bool] | None = None
        # Under a cap on volume: the entries that it cut, and the trades that go on with an exit.
        self.cut_entries = 0
        self.continued: set[int] = set()
        self._last_times = last_times
        self._end_times = set(last_times.values())
        self._slippage = {side: slipped(ONE, side, terms.market_bps) for side in (LONG, SHORT)}
        self._max_positions = terms.max_positions or len(last_times)

    def open_bars(self, time: int, bars: Sequence[Bar]) -> None:
        """Fill the waiting signals at the open, then check stops and targets."""
        if self.pending:
            self._fill_pending(time, bars, at_close=False)
        for bar in bars:
            held = self.book.positions.get(bar.symbol)
            if held is None or (held.stop_loss is None and held.take_profit is None):
                continue
            if hit := level_exit(held, bar, self.terms):
                self._exit(time, bar.symbol, held.quantity, hit.price, hit.reason)

    def submit(self, time: int, symbol: str, intent: Intent) -> None:
        if not intent.changes_nothing and time != self._last_times[symbol]:
            self.pending[symbol] = intent

    def close_bars(self, time: int, bars: Sequence[Bar]) -> None:
        """Mark to the close, and end the positions that cannot go on."""
        if self.pending and self.terms.fill == "close":
            self._fill_pending(time, bars, at_close=True)
        for bar in bars:
            self.marks[bar.symbol] = bar.close
        if self.can_be_ruined() and self.book.equity(self._held_marks()) <= 0:
            self.liquidated = True
            self.close_all(time, "liquidated")
        if time in self._end_times:
            for bar in bars:
                if time == self._last_times[bar.symbol]:
                    self._close_at_mark(time, bar.symbol, "end_of_data")

    def close_all(self, time: int, reason: str) -> None:
        for symbol in self._last_times:
            self._close_at_mark(time, symbol, reason)

    def can_be_ruined(self) -> bool:
        """Longs bought with cash keep equity above zero at any price."""
        for held in self.book.positions.values():
            if held.direction == SHORT:
                return True
        return self.book.cash <= ZERO

    def busy_from(self) -> int | None:
        """From when a bar can change the book without a signal, a touched level or ruin."""
        return None

    def being_exited(self, symbol: str) -> Decimal:
        """What exits that have begun to fill have yet to close."""
        return ZERO

    def take_events(self) -> list[Fill | Refusal]:
        events, self.events = self.events, []
        return events

    def _fill_pending(self, time: int, bars: Sequence[Bar], *, at_close: bool) -> None:
        entries = []
        for bar in bars:
            symbol = bar.symbol
            self.marks[symbol] = bar.close if at_close else bar.open
            intent = self.pending.pop(symbol, None)
            if intent and intent.action not in EXITS:
                if intent.action in ENTRIES:
                    entries.append((symbol, intent))
                else:
                    self._move_levels(symbol, intent)
                intent = None
            self._fill_exits(time, symbol, intent)
        for symbol, intent in entries:
            self._enter(time, symbol, intent)

    def _enter(self, time: int, symbol: str, intent: Intent) -> None:
        book, terms = self.book, self.terms
        held = book.positions.get(symbol)
        if held and not adds_to(held, intent):
            self.ignored["already_in_position"] += 1
            return
        if self.may_enter and not self.may_enter(time, symbol, intent):
            return
        if not held and len(book.positions) >= self._max_positions:
            self._refuse(time, symbol, intent, "max_positions")
            return
        direction = LONG if intent.action == "buy" else SHORT
        price = self._market_price(symbol, direction)
        marks = self._held_marks()
        if intent.amount is not None:
            # The gate has checked that this much is free, at the close, as it does on paper.
            quantity = quantity_for_amount(intent.amount, price, terms)
            affordable = quantity > 0
        elif terms.sizing == "signal" and intent.quantity is not None:
            quantity = floor_to_step(intent.quantity, terms.quantity_step)
            affordable = entry_cost(quantity, price, terms) <= free_capital(book, marks)
        else:
            amount = entry_amount(book, marks, terms.size, self._max_positions)
            quantity = quantity_for_amount(amount, price, terms)
            affordable = quantity > 0
        if not affordable:
            self._refuse(time, symbol, intent, "insufficient_capital")
        elif not quantity:
            self.ignored["zero_quantity"] += 1
        else:
            self._open(time, symbol, intent, quantity, price)

    def _open(
        self, time: int, symbol: str, intent: Intent, quantity: Decimal, price: Decimal
    ) -> None:
        direction = LONG if intent.action == "buy" else SHORT
        if symbol in self.book.positions:
            self.additions.setdefault(symbol, []).append(time)
        fee = commission(quantity, price, self.terms)
        held = self.book.enter(symbol, direction, quantity, price, fee, time, intent.reason)
        held.stop_loss = intent.stop_loss or held.stop_loss
        held.take_profit = intent.take_profit or held.take_profit
        if self.reports_fills:
            after = held.signed_quantity, self.book.cash
            self.events.append(Fill(time, symbol, intent.action, quantity, price, fee, *after))

    def _fill_exits(self, time: int, symbol: str, intent: Intent | None) -> None:
        if intent is None:
            return
        held, leaving = self.book.positions.get(symbol), self.being_exited(symbol)
        if held is None or (leaving and at_most_held(leaving, held.quantity) == held.quantity):
            self.ignored["no_position"] += 1
        elif (intent.action == "sell") != (held.direction == LONG):
            self.ignored["wrong_side"] += 1
        elif quantity := exit_quantity(held.quantity - leaving, intent, self.terms.quantity_step):
            self._send_exit(time, held, quantity, intent.exit_reason or "signal")
        else:
            self.ignored["zero_quantity"] += 1

    def _send_exit(self, time: int, held: Position, quantity: Decimal, reason: str) -> None:
        price = self._market_price(held.symbol, -held.direction)
        self._exit(time, held.symbol, quantity, price, reason)

    def _move_levels(self, symbol: str, intent: Intent) -> None:
        held = self.book.positions.get(symbol)
        if held is None:
            self.ignored["levels_without_position"] += 1
            return
        held.stop_loss = intent.stop_loss or held.stop_loss
        held.take_profit = intent.take_profit or held.take_profit

    def _close_at_mark(self, time: int, symbol: str, reason: str) -> None:
        if held := self.book.positions.get(symbol):
            price = self._market_price(symbol, -held.direction)
            self._exit(time, symbol, held.quantity, price, reason)

    def _exit(self, time: int, symbol: str, quantity: Decimal, price: Decimal, reason: str) -> None:
        fee = commission(quantity, price, self.terms)
        trade = self.book.exit(symbol, quantity, price, fee, time, reason)
        self.trades.append(trade)
        if not self.reports_fills:
            return
        left = self.book.positions.get(symbol)
        position = left.signed_quantity if left else ZERO
        action = "sell" if trade.side == "long" else "cover"
        self.events.append(
            Fill(
                time,
                symbol,
                action,
                quantity,
                price,
                fee,
                position,
                self.book.cash,
                reason,
                trade.pnl,
            )
        )

    def _refuse(self, time: int, symbol: str, intent: Intent, reason: str) -> None:
        self.ignored[reason] += 1
        self.events.append(Refusal(time, symbol, intent.action, reason, IGNORED[reason]))

    def _market_price(self, symbol: str, direction: int) -> Decimal:
        return to_decimal(self.marks[symbol]) * self._slippage[direction]

    def _held_marks(self) -> dict[str, Decimal]:
        return {symbol: to_decimal(self.marks[symbol]) for symbol in self.book.positions}
