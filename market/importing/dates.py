"""Reads a whole column of times, and settles the order of day and month from all of it."""

import re

import numpy as np
from numpy.typing import NDArray

from market.importing.date_formats import INVALID, ORDERS, Times, parse_times
from market.importing.errors import PriceFileError, quoted

_ORDER_NAMES = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}
_SPREADSHEET_NUMBER = re.compile(r"\d{5}([.,]\d+)?|\d[.,]\d+E\+\d+")

# A line number and the cell on it.
_Example = tuple[int, str]


class DateReader:
    """Keeps a reading for each order until a date rules that order out."""

    def __init__(self, date_order: str | None) -> None:
        orders = (date_order,) if date_order else ORDERS
        self._blocks: dict[str, list[NDArray[np.int64]]] = {order: [] for order in orders}
        self._zone_blocks: list[NDArray[np.bool_]] = []
        self._ruled_out: dict[str, _Example] = {}
        self._differences: dict[tuple[str, str], _Example] = {}
        self._short_year: _Example | None = None

    def add(self, cells: NDArray[np.bytes_], lines: NDArray[np.int32]) -> None:
        def example(row: int | np.intp) -> _Example:
            return int(lines[row]), cells[row].decode(errors="replace")

        by_order = {order: np.empty(len(cells), np.int64) for order in self._blocks}
        has_zone = np.empty(len(cells), np.bool_)
        for rows, times in parse_times(cells):
            if times is None:
                raise _not_a_time(example(rows[0]))
            if (impossible := _impossible(times)).any():
                raise _not_a_time(example(rows[impossible.argmax()]))
            for order, values in by_order.items():
                values[rows] = times.by_order[order]
            has_zone[rows] = times.has_zone
            if times.has_short_year:
                self._short_year = self._short_year or example(rows[0])
        self._zone_blocks.append(has_zone)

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

    def finish(self, warnings: list[str]) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
        """Every time, and whether it is in UTC rather than by the wall clock."""
        for (order, other), (line, cell) in self._differences.items():
            if order in self._blocks and other in self._blocks:
                raise PriceFileError(
                    f"Line {line}: {quoted(cell)} could be {_ORDER_NAMES[order]} or "
                    f"{_ORDER_NAMES[other]}, and no other date settles it. Set the date order to "
                    "dmy (day first) or mdy (month first), or write the dates like 2024-01-31."
                )
        times = np.concatenate(next(iter(self._blocks.values())))
        self._blocks.clear()
        if self._short_year:
            first, last = np.array([times.min(), times.max()], "M8[us]").astype("M8[Y]")
            warnings.append(
                f"Years have two digits, as in {quoted(self._short_year[1])} on line "
                f"{self._short_year[0]}. The bars were dated from {first} to {last}."
            )
        return times, np.concatenate(self._zone_blocks)

    def _no_order_fits(self) -> PriceFileError:
        if len(self._ruled_out) == 1:
            [(order, (line, cell))] = self._ruled_out.items()
            return PriceFileError(
                f"Line {line}: {quoted(cell)} is not a date with the {_ORDER_NAMES[order]}. "
                "Change the date order, or correct the date."
            )
        (line, cell), (other_line, other_cell) = self._ruled_out["dmy"], self._ruled_out["mdy"]
        return PriceFileError(
            f"Line {line}: {quoted(cell)} cannot be day first, but {quoted(other_cell)} on line "
            f"{other_line} cannot be month first. Write every date the same way."
        )


def _impossible(times: Times) -> NDArray[np.bool_]:
    impossible: NDArray[np.bool_] = np.logical_and.reduce(
        [values == INVALID for values in times.by_order.values()]
    )
    return impossible


def _not_a_time(example: _Example) -> PriceFileError:
    line, cell = example
    if not cell.strip():
        return PriceFileError(f"Line {line} has prices but no date. Add it or remove the line.")
    fault = (
        "is a spreadsheet's number, not a date"
        if _SPREADSHEET_NUMBER.fullmatch(cell.strip())
        else "cannot be read as a date"
    )
    return PriceFileError(
        f"Line {line}: {quoted(cell)} {fault}. "
        "Write it like 2024-01-31, 2024-01-31 09:30 or 2024-01-31T09:30:00-05:00, "
        "or remove the line."
    )
