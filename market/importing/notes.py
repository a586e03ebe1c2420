"""Recognises rows that are remarks rather than bars, such as a summary or a dividend."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from market.core.series import PRICE_COLUMNS
from market.importing.errors import PriceFileError
from market.importing.headings import PRICES, price_role
from market.importing.numbers import NULLS, marks_that_fit

EVENT = re.compile(r"dividend|split", re.IGNORECASE)

_DIGIT = re.compile(rb"\d")


def blank_notes(cells: dict[str, NDArray[Any]], lines: NDArray[np.int32]) -> None:
    """Empties their numbers, so that they are reported as rows without prices."""
    worded = [cells[role] for role in PRICES if cells[role].dtype.kind == "O"]
    if not worded:
        return
    notes = {}
    for row, (time, word) in enumerate(zip(cells["time"].tolist(), worded[0], strict=True)):
        if not _DIGIT.search(time) or EVENT.search(str(word)):
            texts = [
                text for role in PRICES if (text := str(cells[role][row]).strip()) not in NULLS
            ]
            if texts and not any(map(marks_that_fit, texts)):
                _refuse_another_header([str(cells[role][row]) for role in PRICES], lines[row])
                notes[row] = b" ".join([time, texts[0].encode()]).strip()
    if notes:
        rows = list(notes)
        for role in cells.keys() & PRICE_COLUMNS:
            column = cells[role]
            cells[role] = column.astype(float if column.dtype.kind in "iuf" else object)
            cells[role][rows] = np.nan
        cells["time"] = cells["time"].copy()
        cells["time"][rows] = list(notes.values())


def _refuse_another_header(words: list[str], line: int) -> None:
    """Where files were joined, the rows below it would be read in the first one's order."""
    roles = [price_role(word) for word in words]
    if len(set(roles) - {None}) >= 2 and tuple(roles) != PRICES:
        raise PriceFileError(
            f"Line {line} is a second header, with other columns than the first. "
            "Split the file there, or give both parts the same columns."
        )
