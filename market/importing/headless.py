"""Works out from the values which column holds what, where no known header says so."""

import re
from itertools import permutations

import numpy as np
from numpy.typing import NDArray

from market.importing.columns import Columns, overridden
from market.importing.date_formats import INVALID, is_time, is_written_time, sort_keys
from market.importing.errors import PriceFileError
from market.importing.headings import PRICES
from market.importing.numbers import NULLS, sample_values
from market.importing.volumes import count_behind_money

_CLOCK = re.compile(r"\d{1,2}:\d\d.*")
_MIDNIGHT = " 00:00:00"
_SHORT_DATE = re.compile(r"[2-4]\d{4}([.,]\d+)?|\d{6}")
_SYMBOL = re.compile(r"(?!(?i:mon|tue|wed|thu|fri|sat|sun)([a-z]*day)?$).*[A-Za-z].*")
# The share of sampled rows that must bear a guess out. The checks then judge every row.
_MOST = 0.8
_COLUMNS_SEARCHED = 30


def infer_columns(sample: list[list[str]], line: int, chosen: dict[str, int | None]) -> Columns:
    cells = [list(column) for column in zip(*sample, strict=True)][:_COLUMNS_SEARCHED]
    time = chosen.get("time")
    if time is None:
        time = _time_column(cells, line)
    numbers = _numbers(cells, time)
    found = {"time": time}
    if _is_clock(cells, time, numbers):
        found["clock"] = time + 1
        numbers.pop(time + 1, None)
    if not chosen.keys() >= set(PRICES):
        whens = _whens(cells, found)
        found |= _prices(numbers, sort_keys(whens), line)
        found |= _volume(numbers, found)
        if "volume" in found:
            found["volume"] = count_behind_money(sample, found) or found["volume"]
        # After the prices, a word is a symbol only if it tells rows of one time apart.
        first_price = min(found[role] for role in PRICES)
        for position, column in enumerate(cells):
            if position > first_price and len({*zip(whens, column, strict=True)}) == len({*whens}):
                continue
            is_free = position not in numbers and position not in found.values()
            if is_free and all(map(_SYMBOL.fullmatch, column)) and not is_time(column[0]):
                found.setdefault("symbol", position)
    found = {role: at for role, at in found.items() if at not in chosen.values()}
    positions = overridden(found, chosen)
    if lacking := [role for role in ("time", *PRICES) if role not in positions]:
        raise _unsettled(line, f"no column is left for the {lacking[0]}")
    warnings = []
    if positions.keys() - chosen.keys():
        order = sorted(positions, key=positions.__getitem__)
        warnings.append(
            "No known header names the columns. Going by their values, they were read as "
            f"{', '.join(f'{positions[role] + 1} {role}' for role in order)}."
        )
    if "volume" not in positions and "volume" not in chosen:
        warnings.append("No column holds a volume, so every bar's volume is 0.")
    return Columns(positions, warnings)


def _whens(cells: list[list[str]], found: dict[str, int]) -> list[str]:
    dates = cells[found["time"]]
    if "clock" not in found:
        return dates
    clocks = cells[found["clock"]]
    if all(map(str.isdigit, clocks)):
        width = 6 if max(map(len, clocks)) > 4 else 4
        clocks = [clock.zfill(width) for clock in clocks]
    return [f"{d.removesuffix(_MIDNIGHT)} {c}" for d, c in zip(dates, clocks, strict=True)]


def _time_column(cells: list[list[str]], line: int) -> int:
    for test in (is_written_time, is_time):
        for position, column in enumerate(cells):
            if np.mean([test(cell) for cell in column[:10] + column[-10:]]) >= 0.5:
                return position
    # A spreadsheet's days and YYMMDD look like prices, but for their place and their order.
    for position, column in enumerate(cells[:3]):
        is_ordered = len(set(column)) > 2 and sorted(column) in (column, column[::-1])
        if is_ordered and all(map(_SHORT_DATE.fullmatch, column)):
            return position
    raise _unsettled(line, "no column holds dates")


def _numbers(cells: list[list[str]], time: int) -> dict[int, NDArray[np.float64]]:
    """The columns of numbers, by position. What is no number gives NaN."""
    others = {at: column for at, column in enumerate(cells) if at != time}
    numbers = {}
    parsed = sample_values([*others.values()])
    for (position, column), values in zip(others.items(), parsed, strict=True):
        filled = sum(cell not in NULLS for cell in column)
        if filled and np.isfinite(values).sum() >= filled / 2:
            numbers[position] = values
    return numbers


def _is_clock(cells: list[list[str]], time: int, numbers: dict[int, NDArray[np.float64]]) -> bool:
    if time + 1 >= len(cells) or ":" in cells[time][0].removesuffix(_MIDNIGHT):
        return False
    dates, column = cells[time], cells[time + 1]
    if _CLOCK.fullmatch(column[0]):
        return True
    is_digits = all(re.fullmatch(r"\d{1,6}", cell) for cell in column)
    is_telling = len(set(dates)) < len(dates) or any(cell[0] == "0" for cell in column if cell)
    return is_digits and is_telling and bool(_orders(numbers, time + 2))


def _orders(numbers: dict[int, NDArray[np.float64]], start: int) -> list[tuple[int, ...]]:
    """The ways in which four neighbouring columns make bars, with the usual one first."""
    window = range(start, start + len(PRICES))
    if not all(position in numbers for position in window):
        return []
    table = np.array([numbers[position] for position in window])
    table = table[:, (table > 0).all(axis=0)]
    if not table.size or np.median(table.max(axis=0) / table.min(axis=0)) > 3:
        return []
    is_high = (table == table.max(axis=0)).mean(axis=1)
    is_low = (table == table.min(axis=0)).mean(axis=1)
    # Quiet bars have equal prices, so only the best columns count.
    return [
        tuple(start + at for at in order)
        for order in permutations(range(len(PRICES)))
        if is_high[order[1]] >= max(_MOST, is_high.max() - 0.05)
        and is_low[order[2]] >= max(_MOST, is_low.max() - 0.05)
    ]


def _prices(
    numbers: dict[int, NDArray[np.float64]], times: NDArray[np.int64], line: int
) -> dict[str, int]:
    orders = next((found for start in numbers if (found := _orders(numbers, start))), [])
    if not orders:
        raise _unsettled(line, "no four columns make an open, high, low and close")
    rows = np.argsort(times, kind="stable")

    def leap(order: tuple[int, ...]) -> float:
        """How far a bar opens from the close before it."""
        steps = np.abs(numbers[order[0]][rows][1:] - numbers[order[3]][rows][:-1])
        return float(np.nansum(steps))

    usual = orders[0] if list(orders[0]) == sorted(orders[0]) else None
    best, *others = sorted(orders, key=leap)
    swapped = (best[3], best[1], best[2], best[0])
    # Read backwards, closes pass for opens, so only rows in a known order can tell.
    is_ordered = len(rows) > 2 and np.mean(times != INVALID) >= _MOST
    is_clear = is_ordered and leap(best) < 0.7 * leap(swapped)
    # A few rows can favour another order by chance, unless each opens at the last close exactly.
    is_telling = is_clear and (len(rows) >= 10 or leap(best) == 0)
    if usual and not (is_telling and leap(best) < 0.7 * leap(usual)):
        best = usual
    elif (
        not is_clear
        or any(leap(other) == leap(best) for other in others)
        or (usual and leap(best) >= 0.5 * leap(usual))
    ):
        raise _unsettled(line, "the values do not show which is the open and which the close")
    # Some exchanges put the average price before the close.
    later = (*best[:3], best[3] + 1)
    if best == usual and later[3] in numbers and is_ordered and len(rows) >= 10:
        is_filled = np.isfinite(numbers[later[3]]).sum() >= np.isfinite(numbers[best[3]]).sum()
        if is_filled and leap(later) < 0.7 * leap(best):
            best = later
    return dict(zip(PRICES, best, strict=True))


def _volume(numbers: dict[int, NDArray[np.float64]], found: dict[str, int]) -> dict[str, int]:
    """The first column after the prices that is no price itself, such as an average."""
    position = max(found[role] for role in PRICES) + 1
    while position in numbers:
        with np.errstate(all="ignore"):
            ratios = numbers[position] / numbers[found["close"]]
        ratios = ratios[np.isfinite(ratios) & (ratios > 0)]
        follows_price = len(ratios) and ratios.max() < min(1.5, 1.2 * ratios.min())
        has_fractions = (numbers[position] % 1 > 0).any()
        if not (follows_price and (has_fractions or ratios.min() > 0.8)):
            return {"volume": position}
        position += 1
    return {}


def _unsettled(line: int, cause: str) -> PriceFileError:
    return PriceFileError(
        f"No known header was found, and from line {line} on, {cause}. Choose the columns, or "
        "start the file with a line such as Date,Open,High,Low,Close,Volume.",
        "columns",
    )
