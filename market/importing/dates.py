"""Reads a whole column of times, and settles the order of day and month from all of it."""

import re

import numpy as np
from numpy.typing import NDArray

from market.core.times import MICROSECONDS_PER_DAY
from market.importing.corrections import Corrections
from market.importing.date_formats import INVALID, ORDERS, Times, find_digit_style, parse_times
from market.importing.epochs import read_counts
from market.importing.errors import PriceFileError, quoted
from market.importing.report import Outline

_ORDER_NAMES = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}
_ROUNDED_NUMBER = re.compile(r"\d[.,]\d+E\+\d+", re.IGNORECASE)
# A weekend with holidays on both sides.
_LONGEST_CLOSURE = 5 * MICROSECONDS_PER_DAY
_QUARTER = 92 * MICROSECONDS_PER_DAY

# A line number and the cell on it.
_Example = tuple[int, str]


class DateReader:
    """Keeps a reading for each order until a date rules that order out."""

    def __init__(self, sample: list[str], corrections: Corrections) -> None:
        # Zones that cells name, such as EST or US/Eastern, rather than give as an offset.
        self.zone_names: dict[str, _Example] = {}
        self._unit = corrections.time_unit
        self._style = () if self._unit else find_digit_style(sample)
        self._fraction_blocks: list[NDArray[np.float64]] = []
        self._month_alone: _Example | None = None
        self._has_days = False
        orders = (corrections.date_order,) if corrections.date_order else ORDERS
        self._blocks: dict[str, list[NDArray[np.int64]]] = {order: [] for order in orders}
        self._zone_blocks: list[NDArray[np.bool_]] = []
        self._ruled_out: dict[str, _Example] = {}
        self._differences: dict[tuple[str, str], _Example] = {}
        self._short_year: _Example | None = None
        # The first date such as 01/02/24, and the first that is plain in any order.
        self._orderless: _Example | None = None
        self._plain: _Example | None = None
        self._plain_days_could_be_months = True

    def add(self, cells: NDArray[np.bytes_], lines: NDArray[np.int32]) -> None:
        def example(row: int | np.intp) -> _Example:
            return int(lines[row]), cells[row].decode(errors="replace")

        by_order = {order: np.empty(len(cells), np.int64) for order in self._blocks}
        has_zone = np.empty(len(cells), np.bool_)
        # NaN for all but plain numbers.
        fractions = np.broadcast_to(np.nan, len(cells))
        for rows, times in parse_times(cells, self._style):
            if times is None:
                raise _not_a_time(example(rows[0]))
            if (impossible := times.impossible).any():
                raise _not_a_time(example(rows[impossible.argmax()]))
            for order, values in by_order.items():
                values[rows] = times.by_order[order]
            has_zone[rows] = times.has_zone
            if times.fractions is not None:
                fractions = np.require(fractions, requirements="W")
                fractions[rows] = times.fractions
            self._note(times, example(rows[0]))
        self._zone_blocks.append(has_zone)
        self._fraction_blocks.append(fractions)

        earlier: dict[str, NDArray[np.int64]] = {}
        for order, values in by_order.items():
            if (invalid := values == INVALID).any():
                self._ruled_out[order] = example(invalid.argmax())
                del self._blocks[order]
                continue
            for other, other_values in earlier.items():
                if (differs := values != other_values).any():
                    self._differences.setdefault((other, order), example(differs.argmax()))
                else:
                    # Most files read the same in every order, and need only one copy.
                    values = other_values
            earlier[order] = values
            self._blocks[order].append(values)
        if not self._blocks:
            raise self._no_order_fits()

    def finish(
        self, lines: NDArray[np.int32], outline: Outline, warnings: list[str]
    ) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
        """Every time, and whether it is in UTC rather than by the wall clock."""
        if self._month_alone and self._has_days:
            raise _not_a_time(self._month_alone)
        order = self._settle_order(warnings)
        if self._ruled_out or self._differences:
            outline.date_order = order
        times, has_zone = np.concatenate(self._blocks[order]), np.concatenate(self._zone_blocks)
        self._blocks.clear()
        self._refuse_months_that_are_days(times)
        self._refuse_swapped_dates(times)
        if not all(np.isnan(block).all() for block in self._fraction_blocks):
            self._read_numbers(times, has_zone, lines, outline, warnings)
        if self._short_year:
            first, last = np.array([times.min(), times.max()], "M8[us]").astype("M8[Y]")
            warnings.append(
                f"Years have two digits, as in {quoted(self._short_year[1])} on line "
                f"{self._short_year[0]}. The bars were dated from {first} to {last}."
            )
        return times, has_zone

    def _note(self, times: Times, example: _Example) -> None:
        if times.has_short_year:
            self._short_year = self._short_year or example
        if times.zone_name:
            self.zone_names.setdefault(times.zone_name, example)
        if times.has_day:
            self._has_days = True
        else:
            self._month_alone = self._month_alone or example
        if times.needs_order:
            self._orderless = self._orderless or example
        elif times.fractions is None and self._plain_days_could_be_months:
            self._plain = self._plain or example
            moments = times.by_order["dmy"].view("M8[us]")
            days = moments.astype("M8[D]") - moments.astype("M8[M]")
            self._plain_days_could_be_months = bool(days.max() < np.timedelta64(12, "D"))

    def _refuse_months_that_are_days(self, times: NDArray[np.int64]) -> None:
        """Jan 24 is a month only where the next row is Feb 24 rather than Jan 25."""
        if self._month_alone and self._short_year:
            steps = np.abs(np.diff(times))
            if not len(steps) or np.median(steps) > _QUARTER:
                raise _not_a_time(self._month_alone)

    def _refuse_swapped_dates(self, times: NDArray[np.int64]) -> None:
        """A spreadsheet of another country converts the dates that it can, the wrong way round."""
        if not (self._orderless and self._plain and self._plain_days_could_be_months):
            return
        steps = np.diff(times)
        if steps.min() < 0 < steps.max() and (not _is_steady(times) or _swapping_sorts(times)):
            (line, cell), (other_line, other_cell) = self._plain, self._orderless
            raise PriceFileError(
                f"Line {line} has {quoted(cell)} but line {other_line} has {quoted(other_cell)}, "
                "and the dates jump back and forth. A spreadsheet seems to have swapped day and "
                "month up to the 12th. Use the file as it was before a spreadsheet saved it."
            )

    def _settle_order(self, warnings: list[str]) -> str:
        doubts = [
            (orders, example)
            for orders, example in self._differences.items()
            if self._blocks.keys() >= set(orders)
        ]
        if self._short_year and "dmy" in self._ruled_out and [*self._blocks] == ["ymd"]:
            self._refuse_year_first_by_accident()
        if not doubts:
            return next(iter(self._blocks))
        (order, other), (line, cell) = doubts[0]
        readings = {name: np.concatenate(blocks) for name, blocks in self._blocks.items()}
        if not self._orderless and np.ptp(readings[order]) <= np.ptp(readings[other]):
            # 16-Jan-24 has its day first, unless the bars lie closer with the year first.
            return order
        steady = [name for name, times in readings.items() if _is_steady(times)]
        if steady and all(np.array_equal(readings[steady[0]], readings[name]) for name in steady):
            warnings.append(
                f"Dates such as {quoted(cell)} on line {line} were read with the "
                f"{_ORDER_NAMES[steady[0]]}, because only then do the bars follow each other "
                "without long breaks."
            )
            return steady[0]
        raise PriceFileError(
            f"Line {line}: {quoted(cell)} could be {_ORDER_NAMES[order]} or "
            f"{_ORDER_NAMES[other]}, and no other date settles it. Set the date order to "
            f"{order} ({_ORDER_NAMES[order]}) or {other} ({_ORDER_NAMES[other]}), "
            "or write the dates like 2024-01-31.",
            "date_order",
        )

    def _refuse_year_first_by_accident(self) -> None:
        """One slip, such as 31/02/24, rules out every order but that."""
        steps = np.diff(np.unique(np.concatenate(self._blocks["ymd"])))
        if len(steps) and np.median(steps) > _QUARTER:
            line, cell = max(self._ruled_out.values())
            raise PriceFileError(
                f"Line {line}: {quoted(cell)} makes the dates year first, which puts the bars "
                "far apart. Correct it, or set the date order.",
                "date_order",
            )

    def _read_numbers(
        self,
        times: NDArray[np.int64],
        has_zone: NDArray[np.bool_],
        lines: NDArray[np.int32],
        outline: Outline,
        warnings: list[str],
    ) -> None:
        fractions = np.concatenate(self._fraction_blocks)
        rows = np.flatnonzero(~np.isnan(fractions))
        counts = times[rows]
        times[rows], units = read_counts(
            counts,
            fractions[rows],
            self._unit,
            lambda row: f"Line {lines[rows[row]]}: {quoted(counts[row])}",
            beside_dates=len(rows) < len(times),
        )
        outline.time_unit = ", ".join(units)
        if len(units) > 1:
            warnings.append(f"The times mix units, and were read as {' and '.join(units)}.")
        if units[0] in ("days", "excel"):
            has_zone[rows] = False
        if units == ["excel"] and not self._unit:
            warnings.append(
                f"The times are a spreadsheet's numbers: {counts[0]} on line {lines[0]} was read "
                f"as {np.datetime64(int(times[0]), 'us').astype('M8[D]')}."
            )

    def _no_order_fits(self) -> PriceFileError:
        if len(self._ruled_out) == 1:
            [(order, (line, cell))] = self._ruled_out.items()
            return PriceFileError(
                f"Line {line}: {quoted(cell)} is not a date with the {_ORDER_NAMES[order]}. "
                "Change the date order, or correct the date.",
                "date_order",
            )
        (line, cell), (other_line, other_cell) = self._ruled_out["dmy"], self._ruled_out["mdy"]
        return PriceFileError(
            f"Line {line}: {quoted(cell)} cannot be day first, but {quoted(other_cell)} on line "
            f"{other_line} cannot be month first. Write every date the same way."
        )


def _swapping_sorts(times: NDArray[np.int64]) -> bool:
    """Whether they are in order once day and month change places, wherever they can."""
    days = times.view("M8[us]").astype("M8[D]")
    years, months = days.astype("M8[Y]").astype("M8[M]"), days.astype("M8[M]")
    day, month = (days - months).astype(int), (months - years).astype(int)
    steps = np.diff(np.where(day < 12, (years + day).astype("M8[D]") + month, days).astype(int))
    return bool(steps.min() >= 0 or steps.max() <= 0)


def _is_steady(times: NDArray[np.int64]) -> bool:
    """Whether the bars are evenly spaced, but for weekends and holidays."""
    steps = np.diff(np.unique(times))
    if not len(steps):
        return True
    usual = np.sort(steps)[(len(steps) - 1) // 2]
    return bool(steps.max() <= max(1.6 * usual, _LONGEST_CLOSURE))


def _not_a_time(example: _Example) -> PriceFileError:
    line, cell = example
    if not cell.strip():
        return PriceFileError(f"Line {line} has prices but no date. Add it or remove the line.")
    fault = (
        "is a time that a spreadsheet has rounded"
        if _ROUNDED_NUMBER.fullmatch(cell.strip())
        else "cannot be read as a date"
    )
    return PriceFileError(
        f"Line {line}: {quoted(cell)} {fault}. "
        "Write it like 2024-01-31, 2024-01-31 09:30 or 2024-01-31T09:30:00-05:00, "
        "or remove the line."
    )
