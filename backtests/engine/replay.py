"""The trusted side: walks the simulator along the feed and records equity.

Most bars fill nothing and touch no level. Those are found with numpy and skipped, and every
other bar goes through the simulator, which alone decides what happens on it.
"""

import math
from bisect import bisect_left

import numpy as np

from backtests.engine.feed import Feed
from backtests.engine.holdings import Holdings
from brokers.core.costly import simulator_for
from brokers.core.fills import Bar, level_bounds
from brokers.core.intents import Intent
from brokers.core.simulator import Simulator
from brokers.core.terms import Terms

# Float equity this small, next to the cash, could be zero in exact arithmetic.
_ROUNDING_MARGIN = 1e-9


class Replay:
    def __init__(self, feed: Feed, terms: Terms, simulator: Simulator | None = None) -> None:
        self.feed = feed
        self.simulator = simulator or simulator_for(terms, feed.last_times)
        self.holdings = Holdings(self.simulator.book)
        self.exposed = np.zeros(len(feed), dtype=bool)
        # The first step that has not closed.
        self.step = 0
        # A memoryview reads and writes single values faster than its array does.
        self._times, self._exposed = feed.times.data, self.exposed.data
        self._fills_at_close = terms.fill == "close"
        self._open_bars: list[Bar] | None = None
        self._last_steps = sorted(np.searchsorted(feed.times, [*feed.last_times.values()]).tolist())

    @property
    def is_over(self) -> bool:
        return self.step == len(self.feed) or self.simulator.liquidated

    def signal(self, step: int, symbol: str, intent: Intent) -> None:
        """Hand over what the agent said at this step. Steps must come in order."""
        self.reach(step)
        if not self.simulator.liquidated:
            if self._fills_at_close:
                self.open()
            self.simulator.submit(self._times[step], symbol, intent)

    def reach(self, step: int) -> None:
        """Play all that a signal at this step could not change."""
        # A signal that waits for the next open changes nothing in its own bar.
        self.close_before(step if self._fills_at_close else step + 1)

    def open(self) -> list[Bar]:
        """Do all that comes before `on_bar` at the current step."""
        if self._open_bars is None:
            self._open_bars = self.feed.bars(self.step)
            self.simulator.open_bars(self._times[self.step], self._open_bars)
        return self._open_bars

    def close_before(self, stop: int) -> None:
        simulator = self.simulator
        while self.step < stop and not simulator.liquidated:
            if self._open_bars is None and not simulator.pending:
                self._skip_quiet_steps(stop)
                if self.step == stop:
                    return
            step, bars = self.step, self.open()
            self._exposed[step] = bool(simulator.book.positions)
            simulator.close_bars(self._times[step], bars)
            self.holdings.note(step)
            self._open_bars = None
            self.step = step + 1

    def end_here(self, reason: str) -> None:
        """Close every position at the last close, as the end of the data would."""
        self.simulator.close_all(self._times[self.step - 1], reason)
        self.holdings.note(self.step - 1)

    def _skip_quiet_steps(self, stop: int) -> None:
        simulator, start = self.simulator, self.step
        if stop > self._last_steps[0]:
            stop = min(stop, self._last_steps[bisect_left(self._last_steps, start)])
        positions = simulator.book.positions
        if not positions:
            self.step = stop
            return
        if (busy := simulator.busy_from()) is not None:
            stop = max(start, min(stop, int(self.feed.times.searchsorted(busy))))
        for symbol, held in positions.items():
            track = self.feed.tracks[symbol]
            below, above = level_bounds(held)
            if below > -math.inf:
                stop = _first(track.lowest[start:stop] <= below, start, stop)
            if above < math.inf:
                stop = _first(track.highest[start:stop] >= above, start, stop)
        if simulator.can_be_ruined():
            cash = float(simulator.book.cash)
            equity = np.full(stop - start, cash)
            for symbol, held in positions.items():
                equity += float(held.signed_quantity) * self.feed.tracks[symbol].mark[start:stop]
            stop = _first(equity <= abs(cash) * _ROUNDING_MARGIN, start, stop)
        if stop > start:
            self.exposed[start:stop] = True
            for symbol in positions:
                simulator.marks[symbol] = self.feed.tracks[symbol].mark.item(stop - 1)
        self.step = stop


def _first(matches: np.ndarray, start: int, otherwise: int) -> int:
    if not len(matches):
        return otherwise
    offset = int(matches.argmax())
    return start + offset if matches[offset] else otherwise
