"""Puts bars in order, refuses impossible ones and warns about doubtful ones."""

import numpy as np

from market.core.series import PRICE_COLUMNS, Series
from market.core.times import iso_time
from market.importing.bars import Bars
from market.importing.corrections import Corrections
from market.importing.errors import PriceFileError, counted
from market.importing.gaps import find_gaps
from market.importing.headings import PRICES
from market.importing.report import Finding, Report

# Vendors who adjust prices leave noise in the last digits.
_ROUNDING = 1e-9
_TOLERATED_CONTRADICTIONS = 3
_TOLERATED_CONTRADICTION_SHARE = 0.05
# A gap of about 3-for-2, or anything from nearly 2-for-1 upwards.
_THREE_FOR_TWO = (1.45, 1.55)
_NEARLY_TWO_FOR_ONE = 1.85


def check_series(all_bars: list[Bars], corrections: Corrections, report: Report) -> list[Series]:
    found = report.findings
    blanks, disorder, gaps = found["blank_volumes"], found["disorder"], found["gaps"]
    impossible, repeats, conflicts = found["impossible"], found["repeats"], found["conflicts"]
    contradictions, jumps = found["contradictions"], found["jumps"]
    gaps_matter = False
    for bars in all_bars:
        _fill_blank_volumes(bars, blanks)
        _check_values(bars, impossible, drop=bool(corrections.bad_rows))
        _sort(bars, disorder)
        _drop_repeats(bars, repeats, conflicts, corrections.duplicates)
        _find_contradictions(bars, contradictions)
        _find_jumps(bars, jumps)
        gaps_matter |= find_gaps(bars, gaps)

    total = sum(len(bars.columns["time"]) for bars in all_bars)
    contradicted = (
        f"The high and low do not contain the open and close in {contradictions.count:,} of "
        f"{counted(total, 'bar')}, starting with {contradictions.first}."
    )
    tolerated = max(_TOLERATED_CONTRADICTIONS, total * _TOLERATED_CONTRADICTION_SHARE)
    if contradictions.count > tolerated or contradictions.count * 2 >= total:
        raise PriceFileError(
            f"{contradicted} Check that the headings are in the columns' order, and that "
            "adjusted and unadjusted prices are not mixed.",
            "columns",
        )
    messages = {
        "blank_volumes": f"Volume is blank in {counted(blanks.count, 'row')}, starting with "
        f"{blanks.first}, and was read as 0.",
        "impossible": f"Left out {counted(impossible.count, 'row')} with impossible values, "
        f"starting with {impossible.first}.",
        "disorder": f"The rows are out of time order at {disorder.first}, and were sorted.",
        "repeats": f"Left out {counted(repeats.count, 'repeated row')}, starting with "
        f"{repeats.first}.",
        "conflicts": f"Left out {counted(conflicts.count, 'row')} with another bar for the same "
        f"time, starting with {conflicts.first}.",
        "contradictions": f"{contradicted} They were kept as written.",
        "jumps": f"Found {counted(jumps.count, 'jump')} like a split, starting with {jumps.first}. "
        "A backtest counts these as real moves, so use split-adjusted prices.",
    }
    if gaps_matter:
        messages["gaps"] = f"Found {counted(gaps.count, 'gap')}, starting with {gaps.first}."
    report.warnings.extend(message for kind, message in messages.items() if found[kind].count)
    return [
        Series(bars.symbol, *(bars.columns[name] for name in ("time", *PRICE_COLUMNS)))
        for bars in all_bars
    ]


def _fill_blank_volumes(bars: Bars, blanks: Finding) -> None:
    is_blank = np.isnan(bars.columns["volume"])
    blanks.add(is_blank, lambda row: f"line {bars.columns['line'][row]}")
    bars.columns["volume"][is_blank] = 0


def _check_values(bars: Bars, impossible: Finding, *, drop: bool) -> None:
    for name in PRICE_COLUMNS:
        values = bars.columns[name]
        possible = np.isfinite(values) & (values > 0 if name in PRICES else values >= 0)
        if possible.all():
            continue

        def describe(row: int, name: str = name) -> str:
            value = bars.columns[name][row]
            written = "missing" if np.isnan(value) else f"{value:.12g}"
            return f"{bars.columns['line'][row]}: the {name} is {written}"

        if not drop or not possible.any():
            rule = "above 0" if name in PRICES else "of 0 or more"
            raise PriceFileError(
                f"Line {describe(int(possible.argmin()))}, but must be a finite number {rule}. "
                "Correct it, or choose to leave such rows out.",
                "bad_rows",
            )
        impossible.add(~possible, lambda row: f"line {describe(row)}")
        bars.keep(possible)


def _sort(bars: Bars, disorder: Finding) -> None:
    time, lines = bars.columns["time"], bars.columns["line"]
    falls, rises = time[1:] < time[:-1], time[1:] > time[:-1]
    if not falls.any():
        return
    against_the_run = rises if falls.sum() > rises.sum() else falls
    disorder.add(against_the_run, lambda row: f"line {lines[row + 1]}")
    bars.keep(np.argsort(time, kind="stable"))


def _drop_repeats(bars: Bars, repeats: Finding, conflicts: Finding, keep: str | None) -> None:
    time, lines = bars.columns["time"], bars.columns["line"]
    is_repeat = time[1:] == time[:-1]
    if not is_repeat.any():
        return
    differs = np.logical_or.reduce([np.diff(bars.columns[name]) != 0 for name in PRICE_COLUMNS])
    is_conflict = is_repeat & differs
    if is_conflict.any() and not keep:
        rows = np.flatnonzero(is_conflict)
        row = rows[lines[rows].argmin()]
        raise PriceFileError(
            f"Lines {lines[row]} and {lines[row + 1]} give different bars for "
            f"{iso_time(int(time[row]))}. Choose to keep the first or the last of such duplicates. "
            "If they are different symbols, choose the symbol's column. If the clocks went back "
            "then, set the time zone.",
            "duplicates",
        )
    gone, stays = (lines[:-1], lines[1:]) if keep == "last" else (lines[1:], lines[:-1])
    repeats.add(is_repeat & ~differs, lambda row: f"line {gone[row]}, a copy of line {stays[row]}")
    conflicts.add(
        is_conflict, lambda row: f"line {gone[row]}, which repeats the time of line {stays[row]}"
    )
    bars.keep(np.append(~is_repeat, True) if keep == "last" else np.append(True, ~is_repeat))


def _find_contradictions(bars: Bars, contradictions: Finding) -> None:
    def describe(row: int) -> str:
        prices = ", ".join(f"{name} {bars.columns[name][row]:.12g}" for name in PRICES)
        return f"line {bars.columns['line'][row]} ({prices})"

    open_, high, low, close = (bars.columns[name] for name in PRICES)
    above = np.maximum(open_, close) * (1 - _ROUNDING) > high
    below = np.minimum(open_, close) < low * (1 - _ROUNDING)
    contradictions.add(above | below, describe)


def _find_jumps(bars: Bars, jumps: Finding) -> None:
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
