"""A copy of the simulator beside the agent, so that blocks of bars can still give it its fills.

Nothing here is reported: the host works out every fill again from the signals.
"""

import decimal
from typing import Any

from brokers.core.events import callback_for
from brokers.core.fills import Bar
from brokers.core.intents import MalformedSignal, parse_signal
from brokers.core.simulator import Simulator
from brokers.core.terms import Terms


class Shadow:
    def __init__(self, terms: dict[str, Any], last_times: dict[str, int]) -> None:
        self._simulator = Simulator(Terms.parse(terms), last_times)
        # The agent may change decimal's precision for itself.
        self._context = decimal.Context(prec=28, rounding=decimal.ROUND_HALF_EVEN)
        self._time = 0
        self._rows: list[tuple[Any, ...]] = []

    def advance(self, time: int, rows: list[tuple[Any, ...]]) -> list[tuple[str, Any]]:
        """Close the last timestamp and open this one. Gives the callbacks that are due."""
        simulator = self._simulator
        if not simulator.pending and not simulator.book.positions:
            self._time, self._rows = time, rows
            return []
        agents_context = decimal.getcontext()
        decimal.setcontext(self._context)
        simulator.close_bars(self._time, _bars(self._rows))
        self._time, self._rows = time, rows
        simulator.open_bars(time, _bars(rows))
        decimal.setcontext(agents_context)
        simulator.trades.clear()
        return [callback_for(event) for event in simulator.take_events()]

    def submit(self, symbol: str, signal: Any) -> None:
        try:
            intent = parse_signal(signal)
        except MalformedSignal:
            return  # The host stops the run at this signal.
        self._simulator.submit(self._time, symbol, intent)


def _bars(rows: list[tuple[Any, ...]]) -> list[Bar]:
    return [Bar(row[-1], *row[2:6]) for row in rows]
