"""Indicators that build on their own last value, at a cost that does not grow with the history.

They forget, so only the end of a history is read. To save smoothing even that on every bar, a
result is kept with the prices that gave it, and is used only if all of those are still there. So
no trimming, slicing or editing of a list can give a stale value.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from augy_indicators.windows import tail

# It begins with an average.
State = tuple[Any, ...]
Columns = list[list[float]]

# A price whose weight has fallen below this no longer shows in a float.
_FORGOTTEN = 1e-18
_SMALLEST_FLOAT = 5e-324
_MOST_PRICES_KEPT = 2_000_000


def bars_to_forget(rate: float, weight: float = _FORGOTTEN) -> int:
    """For an average that moves by `rate` of the way to each new value."""
    return math.ceil(math.log(weight) / math.log1p(-rate)) if rate < 1 else 1


def bars_to_underflow(rate: float) -> int:
    return bars_to_forget(rate, _SMALLEST_FLOAT)


class Smoother(ABC):
    # How many bars give the first value, and how many the current one depends on.
    first: int
    memory: int

    @abstractmethod
    def __init__(self, *periods: int) -> None: ...

    @abstractmethod
    def seed(self, columns: Columns) -> State:
        """The state after the `first` bars."""

    @abstractmethod
    def advance(self, state: State, columns: Columns) -> State:
        """The state after these further bars."""

    def reach(self, state: State) -> int:
        """How many bars this state depends on."""
        return self.memory


class _Results:
    """By smoother and latest prices: a state, and the columns that it depends on."""

    def __init__(self) -> None:
        self.known: dict[tuple[Any, ...], tuple[State, Columns]] = {}
        self.size = 0

    def make_room(self, size: int) -> None:
        if self.size + size > _MOST_PRICES_KEPT:
            self.known.clear()
            self.size = 0
        self.size += size


_results = _Results()


def smoothed(
    kind: type[Smoother], periods: tuple[int, ...], *histories: Sequence[float]
) -> State | None:
    """The state after the last bar of equally long histories."""
    smoother = _smoother(kind, periods)
    if len(histories[0]) < smoother.first:
        return None
    # What is kept stops short of the last bar, which may be still forming.
    ends = tail(histories[0], 5)
    key = (smoother, *ends[-4:-1])
    found = _resume(smoother, (smoother, *ends[-5:-2]), histories, 2)
    found = found or _resume(smoother, key, histories, 1) or _start(smoother, histories)
    if found is None:
        return _smooth(smoother, [tail(history, smoother.memory) for history in histories])
    state, columns = found
    last = [[float(column.pop())] for column in columns]
    reach = smoother.reach(state)
    for column in columns:
        del column[:-reach]
    # A NaN would outlive the price that brought it.
    if math.isfinite(state[0]):
        _results.known[key] = found
    return smoother.advance(state, last)


@lru_cache(maxsize=1_024)
def _smoother(kind: type[Smoother], periods: tuple[int, ...]) -> Smoother:
    return kind(*periods)


def _resume(
    smoother: Smoother, key: tuple[Any, ...], histories: tuple[Sequence[float], ...], new: int
) -> tuple[State, Columns] | None:
    """Like `_start`, from a result that ended `new` bars before the histories do."""
    known = _results.known.pop(key, None)
    if known is None:
        return None
    state, columns = known
    count = smoother.reach(state) + new
    for column, history in zip(columns, histories, strict=True):
        window = tail(history, count)
        column += window[-new:]
        if column != window:
            return None
    if new > 1:
        state = smoother.advance(state, [[float(column[-2])] for column in columns])
    return state, columns


def _start(
    smoother: Smoother, histories: tuple[Sequence[float], ...]
) -> tuple[State, Columns] | None:
    """The state before the last bar, and the columns that were read, with that bar."""
    count = smoother.memory + 16
    while True:
        columns = [tail(history, count + 1) for history in histories]
        state = _smooth(smoother, [column[:-1] for column in columns])
        if state is None:
            return None
        reach = smoother.reach(state)
        if reach <= count or count + 1 >= len(histories[0]):
            _results.make_room(reach * len(columns))
            return state, columns
        count *= 2


def _smooth(smoother: Smoother, columns: Columns) -> State | None:
    columns = [list(map(float, column)) for column in columns]
    # Like TA-Lib, skip the NaNs with which another indicator's series begins.
    start, length = 0, len(columns[0])
    while start < length and any(math.isnan(column[start]) for column in columns):
        start += 1
    seeded = start + smoother.first
    if length < seeded:
        return None
    state = smoother.seed([column[start:seeded] for column in columns])
    return smoother.advance(state, [column[seeded:] for column in columns])
