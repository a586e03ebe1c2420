"""Puts bars in order, refuses impossible ones and warns about doubtful ones."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from market.core.series import PRICE_COLUMNS, Series
from market.core.times import iso_time
from market.importing.bars import Bars
from market.importing.columns import PRICES
from market.importing.errors import PriceFileError, counted

# Vendors who adjust prices leave noise in the last digits.
_ROUNDING = 1e-9
_TOLERATED_CONTRADICTIONS = 3
_TOLERATED_CONTRADICTION_SHARE = 0.05
# A gap of about 3-for-2, or anything from nearly 2-for-1 upwards.
_THREE_FOR_TWO = (1.45, 1.55)
_NEARLY_TWO_FOR_ONE = 1.85


class _Finding:
    """Counts one kind of fault over all symbols, and describes its first case."""

    def __init__(self) -> None:
        self.count = 0
        self.first = ""

    def add(self, faulty: NDArray[np.bool_], describe: Callable[[int], str]) -> None:
        if faulty.any():
            self.count += int(faulty.sum())
            self.first = self.first or describe(int(faulty.argmax()))


def check_series(all_bars: list[Bars], warnings: list[str]) -> list[Series]:
    blanks, disorder, repeats, contradictions, jumps = (_Finding() for _ in range(5))
    for bars in all_bars:
        _fill_blank_volumes(bars, blanks)
        _refuse_impossible_values(bars)
        _sort(bars, disorder)
        _drop_repeats(bars, repeats)
        _find_contradictions(bars, contradictions)
        _find_jumps(bars, jumps)

    total = sum(len(bars.columns["time"]) for bars in all_bars)
    contradicted = (
        f"The high and low do not contain the open and close in {contradictions.count:,} of "
        f"{counted(total, 'bar')}, starting with {contradictions.first}."
    )
    tolerated = max(_TOLERATED_CONTRADICTIONS, total * _TOLERATED_CONTRADICTION_SHARE)
    if contradictions.count > tolerated or contradictions.count * 2 >= total:
        raise PriceFileError(
            f"{contradicted} Check that the headings are in the columns' order, and that "
            "adjusted and unadjusted prices are not mixed."
        )
    messages = {
        blanks: f"Volume is blank in {counted(blanks.count, 'row')}, starting with "
        f"{blanks.first}, and was read as 0.",
        disorder: f"The rows are out of time order at {disorder.first}, and were sorted.",
        repeats: f"Left out {counted(repeats.count, 'repeated row')}, starting with "
        f"{repeats.first}.",
        contradictions: f"{contradicted} They were kept as written.",
        jumps: f"Found {counted(jumps.count, 'jump')} like a split, starting with {jumps.first}. "
        "A backtest counts these as real moves, so use split-adjusted prices.",
    }
    warnings.extend(message for finding, message in messages.items() if finding.count)
    return [
        Series(bars.symbol, *(bars.columns[name] for name in ("time", *PRICE_COLUMNS)))
        for bars in all_bars
    ]


def _fill_blank_volumes(bars: Bars, blanks: _Finding) -> None:
    is_blank = np.isnan(bars.columns["volume"])
    blanks.add(is_blank, lambda row: f"line {bars.columns['line'][row]}")
    bars.columns["volume"][is_blank] = 0


def _refuse_impossible_values(bars: Bars) -> None:
    for name in PRICE_COLUMNS:
        values = bars.columns[name]
        possible = np.isfinite(values) & (values > 0 if name in PRICES else values >= 0)
        if not possible.all():
            row = possible.argmin()
            value = "missing" if np.isnan(values[row]) else f"{values[row]:.12g}"
            rule = "above 0" if name in PRICES else "of 0 or more"
            raise PriceFileError(
                f"Line {bars.columns['line'][row]}: the {name} is {value}, but must be a finite "
                f"number {rule}. Correct it or remove the line."
            )


def _sort(bars: Bars, disorder: _Finding) -> None:
    time, lines = bars.columns["time"], bars.columns["line"]
    falls, rises = time[1:] < time[:-1], time[1:] > time[:-1]
    if not falls.any():
        return
    against_the_run = rises if falls.sum() > rises.sum() else falls
    disorder.add(against_the_run, lambda row: f"line {lines[row + 1]}")
    bars.keep(np.argsort(time, kind="stable"))


def _drop_repeats(bars: Bars, repeats: _Finding) -> None:
    time, lines = bars.columns["time"], bars.columns["line"]
    is_repeat = time[1:] == time[:-1]
    if not is_repeat.any():
        return
    differs = np.logical_or.reduce([np.diff(bars.columns[name]) != 0 for name in PRICE_COLUMNS])
    if (conflicts := is_repeat & differs).any():
        row = conflicts.argmax()
        raise PriceFileError(
            f"Lines {lines[row]} and {lines[row + 1]} give different bars for "
            f"{iso_time(int(time[row]))}. Remove one of them. If they are different symbols, head "
            "that column Symbol. If the clocks went back then, set the time zone."
        )
    repeats.add(is_repeat, lambda row: f"line {lines[row + 1]}, a copy of line {lines[row]}")
    bars.keep(np.append(True, ~is_repeat))


def _find_contradictions(bars: Bars, contradictions: _Finding) -> None:
    def describe(row: int) -> str:
        prices = ", ".join(f"{name} {bars.columns[name][row]:.12g}" for name in PRICES)
        return f"line {bars.columns['line'][row]} ({prices})"

    open_, high, low, close = (bars.columns[name] for name in PRICES)
    above = np.maximum(open_, close) * (1 - _ROUNDING) > high
    below = np.minimum(open_, close) < low * (1 - _ROUNDING)
    contradictions.add(above | below, describe)


def _find_jumps(bars: Bars, jumps: _Finding) -> None:
    before, after = bars.columns["close"][:-1], bars.columns["open"][1:]

    def describe(row: int) -> str:
        day = iso_time(int(bars.columns["time"][row + 1]))[:10]
        return (
            f"{bars.symbol} on {day} (line {bars.columns['line'][row + 1]}), from a close of "
            f"{before[row]:.12g} to an open of {after[row]:.12g}"
        )

    with np.errstate(over="ignore"):
        ratio = np.maximum(before, after) / np.minimum(before, after)
    low, high = _THREE_FOR_TWO
    jumps.add((ratio >= _NEARLY_TWO_FOR_ONE) | ((ratio >= low) & (ratio <= high)), describe)
