"""Recognises rows that are remarks rather than bars, such as a summary or a dividend."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from market.core.series import PRICE_COLUMNS
from market.importing.headings import PRICES
from market.importing.numbers import NULLS, marks_that_fit

EVENT = re.compile(r"dividend|split", re.IGNORECASE)

_DIGIT = re.compile(rb"\d")


def blank_notes(cells: dict[str, NDArray[Any]]) -> None:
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
                notes[row] = b" ".join([time, texts[0].encode()]).strip()
    if notes:
        rows = list(notes)
        for role in cells.keys() & PRICE_COLUMNS:
            column = cells[role]
            cells[role] = column.astype(float if column.dtype.kind in "iuf" else object)
            cells[role][rows] = np.nan
        cells["time"] = cells["time"].copy()
        cells["time"][rows] = list(notes.values())
