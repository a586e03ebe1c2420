import csv
import io

import pytest

from frontend.spreadsheets import csv_download

FORMULAS = [
    "=1+1",
    "+1",
    "-1+1",
    "@SUM(1)",
    " =1",
    "\t=1",
    "\r=1",
    "\uff1d1",
    "a;=1",
    'a;"=1',
    "a\n=1",
]


def written(*cells):
    return csv_download("test", [cells]).content.decode()


@pytest.mark.parametrize("separator", ",;\t")
def test_no_cell_starts_a_formula_whichever_separator_a_spreadsheet_expects(separator):
    for text in FORMULAS:
        rows = csv.reader(io.StringIO(written(1, text), newline=""), delimiter=separator)
        starts = {cell.lstrip()[:1] for row in rows for cell in row}
        assert not starts & set("=+-@\uff1d"), text


def test_numbers_and_ordinary_text_are_left_alone():
    assert (
        written(-1.5, "RSI = 30; -2% today", None, "BRK-B") == "-1.5,RSI = 30; -2% today,,BRK-B\r\n"
    )
