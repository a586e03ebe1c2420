"""Cash and quantities, noted where they change, and spread over every step at the end."""

from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from backtests.engine.feed import Feed
from brokers.core.book import Book


class Holdings:
    def __init__(self, book: Book) -> None:
        self._book = book
        self._steps = [0]
        self._cash = [float(book.cash)]
        # For each symbol, its signed quantity by the index of each note at which it was held.
        self._quantities: defaultdict[str, dict[int, float]] = defaultdict(dict)

    def note(self, step: int) -> None:
        for symbol, held in self._book.positions.items():
            self._quantities[symbol][len(self._steps)] = held.direction * float(held.quantity)
        self._steps.append(step)
        self._cash.append(float(self._book.cash))

    def equity(self, feed: Feed, steps: int) -> NDArray[np.float64]:
        lengths = np.diff(self._steps, append=steps)
        equity = np.repeat(self._cash, lengths)
        for symbol, held in self._quantities.items():
            quantities = np.zeros(len(lengths))
            quantities[list(held)] = list(held.values())
            value = np.repeat(quantities, lengths)
            value *= feed.tracks[symbol].mark[:steps]
            equity += value
        return equity
