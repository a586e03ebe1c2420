"""How far the price went for and against each trade while it was held.

The order of a bar's high and low is unknown, so they count only if the whole bar was held.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from backtests.engine.feed import Feed, Track
from backtests.engine.metrics import Floats
from brokers.core.book import Trade

EXCURSIONS = ("best_excursion", "worst_excursion")

_FORCED_AT_A_CLOSE = ("end_of_data", "liquidated", "stopped")


def excursions_of(
    trades: Sequence[Trade],
    feed: Feed,
    steps: int,
    additions: Mapping[str, Sequence[int]],
    *,
    fills_at_close: bool,
) -> Floats:
    """A row of `EXCURSIONS` for each trade, as fractions of its entry price.

    `additions` has the times at which each symbol's open position was added to.
    """
    rows_of = defaultdict(list)
    for row, trade in enumerate(trades):
        rows_of[trade.symbol].append(row)
    table = np.zeros((len(trades), len(EXCURSIONS)))
    for symbol, rows in rows_of.items():
        own = [trades[row] for row in rows]
        last_time = min(feed.last_times[symbol], feed.times.item(steps - 1))
        added = additions.get(symbol, ())
        table[rows] = _of_symbol(own, feed, added, last_time, fills_at_close=fills_at_close)
    return table


def _of_symbol(
    trades: list[Trade], feed: Feed, added: Sequence[int], last_time: int, *, fills_at_close: bool
) -> Floats:
    track = feed.tracks[trades[0].symbol]
    entry_times, exit_times = np.array([(t.entry_time, t.exit_time) for t in trades]).T
    entry, exit_ = np.array([(float(t.entry_price), float(t.exit_price)) for t in trades]).T
    long = np.array([trade.side == "long" for trade in trades])
    # A position has had its average price only since it was last added to.
    latest = np.array([feed.times[0], *added])[np.searchsorted(added, exit_times, side="right")]
    starts = np.searchsorted(feed.times, np.maximum(entry_times, latest)) + fills_at_close
    exits = np.asarray(np.searchsorted(feed.times, exit_times))
    if fills_at_close:
        held_to_close = ~_touched_a_level(trades, track, exits, long)
    else:
        forced = np.array([trade.exit_reason in _FORCED_AT_A_CLOSE for trade in trades])
        held_to_close = forced & (exit_times == last_time)
    stops = exits + held_to_close
    known = [entry, exit_, np.where(starts <= exits, track.open[exits], np.nan)]
    highs = _extremes(np.fmax, track.highest, track.close, starts, stops)
    lows = _extremes(np.fmin, track.lowest, track.close, starts, stops)
    rise = np.fmax.reduce([*known, highs]) - entry
    fall = entry - np.fmin.reduce([*known, lows])
    best, worst = np.where(long, rise, fall), 0 - np.where(long, fall, rise)
    with np.errstate(all="ignore"):
        fractions: Floats = np.nan_to_num(np.array([best, worst]) / entry).T
    return fractions


def _touched_a_level(
    trades: list[Trade], track: Track, exits: NDArray[np.intp], long: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    """By prices, since an agent may give any exit the reason `stop_loss`."""
    stop, target = np.array([(t.stop_loss, t.take_profit) for t in trades], float).T
    below, above = np.where(long, stop, target), np.where(long, target, stop)
    touched: NDArray[np.bool_] = (track.lowest[exits] <= below) | (track.highest[exits] >= above)
    return touched


def _extremes(
    pick: np.ufunc, prices: Floats, closes: Floats, starts: NDArray[Any], stops: NDArray[Any]
) -> Floats:
    """Of each run of steps, or NaN where it is empty."""
    padded = np.full(len(prices) + 1, np.nan)
    # A file may hold a bar whose high and low do not contain its close.
    pick(prices, closes, out=padded[:-1])
    # A partial exit goes on from the one before, so that no bar is read twice.
    continued = np.flatnonzero(starts[1:] == starts[:-1]) + 1
    starts = starts.copy()
    starts[continued] = np.maximum(starts[continued], stops[continued - 1])
    found = pick.reduceat(padded, np.column_stack([starts, stops]).ravel())[::2]
    extremes: Floats = np.where(starts < stops, found, np.nan)
    for row in continued:
        extremes[row] = pick(extremes[row], extremes[row - 1])
    return extremes
