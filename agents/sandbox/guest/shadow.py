"""A copy of the simulator beside the agent, so that blocks of bars can still give it its fills.

Nothing here is reported: the host works out every fill again from the signals.
"""

import decimal
from typing import Any

from brokers.core.costly import simulator_for
from brokers.core.events import callback_for
from brokers.core.fills import Bar, level_bounds
from brokers.core.intents import MalformedSignal, parse_signal
from brokers.core.terms import Terms


class Shadow:
    def __init__(self, terms: dict[str, Any], last_times: dict[str, int]) -> None:
        self._simulator = simulator_for(Terms.parse(terms), last_times)
        # The agent may change decimal's precision for itself.
        self._context = decimal.Context(prec=28, rounding=decimal.ROUND_HALF_EVEN)
        self._last_times = set(last_times.values())
        # For each position, the prices between which nothing happens. None if anything may.
        self._bounds: dict[str, tuple[float, float]] | None = {}
        self._time = 0
        self._rows: list[tuple[Any, ...]] = []

    def advance(self, time: int, rows: list[tuple[Any, ...]]) -> list[tuple[str, Any]]:
        """Close the last timestamp and open this one. Gives the callbacks that are due."""
        simulator = self._simulator
        if not simulator.pending and (not simulator.book.positions or self._pass_quietly(rows)):
            self._time, self._rows = time, rows
            return []
        agents_context = decimal.getcontext()
        decimal.setcontext(self._context)
        simulator.close_bars(self._time, _bars(self._rows))
        self._time, self._rows = time, rows
        simulator.open_bars(time, _bars(rows))
        decimal.setcontext(agents_context)
        simulator.trades.clear()
        bounds = {symbol: level_bounds(held) for symbol, held in simulator.book.positions.items()}
        is_calm = not simulator.can_be_ruined() and simulator.busy_from() is None
        self._bounds = bounds if is_calm else None
        return [callback_for(event) for event in simulator.take_events()]

    def submit(self, symbol: str, signal: Any) -> None:
        try:
            intent = parse_signal(signal)
        except MalformedSignal:
            return  # The host stops the run at this signal.
        self._simulator.submit(self._time, symbol, intent)

    def _pass_quietly(self, rows: list[tuple[Any, ...]]) -> bool:
        """Only mark the last timestamp, if neither its close nor these bars can end a position."""
        if self._bounds is None or self._time in self._last_times:
            return False
        for _, _, open_, high, low, _, _, symbol in rows:
            if symbol in self._bounds:
                below, above = self._bounds[symbol]
                if low <= below or high >= above or not below < open_ < above:
                    return False
        for _, _, _, _, _, close, _, symbol in self._rows:
            self._simulator.marks[symbol] = close
        return True


def _bars(rows: list[tuple[Any, ...]]) -> list[Bar]:
    return [Bar(row[-1], *row[2:7]) for row in rows]
