"""Cash and quantities, noted where they change, and spread over every step at the end."""

from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from backtests.engine.feed import Feed
from brokers.core.book import Book


class _Staircase:
    def __init__(self, value: float = 0.0) -> None:
        self._steps = [0]
        self._values = [value]

    def set_from(self, step: int, value: float) -> None:
        self._steps.append(step)
        self._values.append(value)

    def spread(self, steps: int) -> NDArray[np.float64]:
        return np.repeat(self._values, np.diff(self._steps, append=steps))


class Holdings:
    def __init__(self, book: Book) -> None:
        self._book = book
        self._cash = _Staircase(float(book.cash))
        self._quantities: defaultdict[str, _Staircase] = defaultdict(_Staircase)
        self._held: set[str] = set()

    def note(self, step: int) -> None:
        positions = self._book.positions
        self._cash.set_from(step, float(self._book.cash))
        for symbol in self._held.difference(positions):
            self._quantities[symbol].set_from(step, 0.0)
        for symbol, held in positions.items():
            self._quantities[symbol].set_from(step, held.direction * float(held.quantity))
        self._held = set(positions)

    def equity(self, feed: Feed, steps: int) -> NDArray[np.float64]:
        equity = self._cash.spread(steps)
        for symbol, quantities in self._quantities.items():
            value = quantities.spread(steps)
            value *= feed.tracks[symbol].mark[:steps]
            equity += value
        return equity
