"""JSON, workbooks, Parquet and archives."""

import gzip
import io
import json
import zipfile
from datetime import date, datetime, time

import openpyxl
import pandas as pd
import pytest

from market.importing import limits, read_prices
from tests.market.test_importing import BARS, PLAIN
from tests.market.test_importing_support import bars, read, refusal

NAMES = ["Open", "High", "Low", "Close", "Volume"]
DAYS = ["2024-01-02", "2024-01-03"]
SECONDS = [1704153600, 1704240000]
VALUES = [list(bar[1:6]) for bar in BARS]
FRAME = pd.DataFrame(VALUES, pd.DatetimeIndex(DAYS), NAMES)
LISTS = [[second * 1000, *values] for second, values in zip(SECONDS, VALUES, strict=True)]
RECORDS = [dict(zip("tohlcv", row, strict=True)) for row in LISTS]
COLUMNS = {name.lower(): FRAME[name].tolist() for name in NAMES}
SHEET = [
    ["Date", *NAMES],
    *([date.fromisoformat(d), *v] for d, v in zip(DAYS, VALUES, strict=True)),
]


def zipped(members, method=zipfile.ZIP_DEFLATED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def workbook(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def by_day(names):
    return {
        d: dict(zip(names, map(str, v), strict=True)) for d, v in zip(DAYS, VALUES, strict=True)
    }


DOCUMENTS = {
    "lists": LISTS,
    "lists under a header": [["time", *NAMES], *LISTS],
    "Polygon": {"ticker": "ABC", "results": [{"vw": 1, **each} for each in RECORDS]},
    "Alpaca": {"bars": {"ABC": RECORDS}, "next_page_token": None},
    "Kraken": {
        "error": [],
        "result": {"ABC": [[t // 1000, *map(str, p), "106.0", v, 7] for t, *p, v in LISTS]},
    },
    "Alpha Vantage": {
        "Meta Data": {"2. Symbol": "ABC", "5. Time Zone": "US/Eastern"},
        "Time Series (Daily)": by_day([f"{n}. {name}" for n, name in enumerate(COLUMNS, 1)]),
    },
    "Finnhub": {"s": "ok", "t": SECONDS, **{name[0]: each for name, each in COLUMNS.items()}},
    "Yahoo": {
        "chart": {"result": [{"timestamp": SECONDS, "indicators": {"quote": [COLUMNS]}}]},
    },
    "Oanda": {
        "instrument": "ABC",
        "candles": [
            {"time": each["t"], "volume": each["v"], "mid": {k: str(each[k]) for k in "ohlc"}}
            for each in RECORDS
        ],
    },
}
SAME_PRICES = {
    **{name: json.dumps(document) for name, document in DOCUMENTS.items()},
    **{
        f"pandas {orient}": FRAME.to_json(orient=orient, date_format="iso")
        for orient in ("columns", "index", "split", "table")
    },
    "JSON Lines": "\n".join(map(json.dumps, RECORDS)),
    "JSON in UTF-16": json.dumps(RECORDS, indent=2).encode("utf-16"),
    "Parquet": FRAME.to_parquet(),
    "Parquet with a zone": FRAME.tz_localize("UTC").tz_convert("Asia/Tokyo").to_parquet(),
    "Parquet in 32 bits": FRAME.astype("float32").assign(symbol="ABC", note='a\t"').to_parquet(),
    "Parquet with epochs": pd.DataFrame(RECORDS, dtype=float).to_parquet(),
    "Parquet by ticker": pd.concat({"ABC": FRAME}, axis=1).swaplevel(axis=1).to_parquet(),
    "workbook": workbook(Notes=[["From a broker"]], Prices=[["A title"], [], *SHEET]),
    "workbook of whole lines": workbook(Prices=[[line] for line in PLAIN.splitlines()]),
    "zip": zipped({"a/ABC.csv": PLAIN, "a/notes.txt": "Hello", "__MACOSX/._ABC.csv": "x"}),
    "gzip in a zip": zipped({"ABC.csv.gz": gzip.compress(PLAIN.encode())}),
    "workbook in a zip": zipped({"ABC.xlsx": workbook(Prices=SHEET)}),
    "Parquet in gzip": gzip.compress(FRAME.to_parquet()),
}


@pytest.mark.parametrize("form", SAME_PRICES)
def test_the_format_changes_nothing(form):
    assert bars(read(SAME_PRICES[form])) == BARS


REFUSED = {
    "JSON is damaged or cut short": json.dumps(RECORDS)[:-9],
    "Row 2 of the JSON is damaged": "\n".join(map(json.dumps, RECORDS))[:-9],
    'no table of prices. It starts "{"Note": "Too many': '{"Note": "Too many calls"}',
    "nested too deeply": "[" * 100_000,
    "columns differ in length": json.dumps({"t": SECONDS[:1], **COLUMNS}),
    'Row 2: the close "x" is not a number': json.dumps([RECORDS[0], RECORDS[1] | {"c": "x"}]),
    "Row 4: the high is missing": workbook(Prices=[[], *SHEET[:2], SHEET[2][:2]]),
    "Parquet file is damaged": FRAME.to_parquet()[:-20],
    "is no Excel workbook": zipped({"[Content_Types].xml": "<"}),
    "unusual method": zipped({"ABC.csv": PLAIN}, zipfile.ZIP_BZIP2),
    "packed more than 3 times": gzip.compress(gzip.compress(SAME_PRICES["gzip in a zip"])),
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_refusal_names_its_cause(message):
    assert message in refusal(REFUSED[message])


def test_a_choice_of_members_or_sheets_is_the_users():
    archive = zipped({"IBM.csv": PLAIN, "old/MSFT.csv": PLAIN})
    assert 'Choose a member: "IBM.csv", "old/MSFT.csv"' in refusal(archive)
    assert read_prices(io.BytesIO(archive), member="MSFT.csv").series[0].symbol == "MSFT"
    book = workbook(Short=SHEET[:2], Long=SHEET)
    assert 'Choose "Short", "Long"' in refusal(book)
    assert bars(read(book, sheet="Long")) == BARS


def test_a_workbooks_numbers_keep_their_value_beside_text_with_decimal_commas():
    row = [datetime(2024, 1, 2), time(9, 30), *[105.071] * 4, "8,16M"]  # noqa: DTZ001
    reading = read(workbook(Prices=[["Date", "Time", *NAMES], row]))
    assert bars(reading) == [("2024-01-02T09:30:00+00:00", *[105.071] * 4, 8_160_000, "ABC")]


def test_a_workbooks_text_can_be_doubtful():
    assert "could be 105.07 or 105070" in refusal(
        workbook(P=[SHEET[0], [DAYS[0], *["105.070"] * 5]])
    )


def test_json_names_its_zone_and_its_symbols():
    series = {"2024-01-02 09:30:00": by_day(NAMES)[DAYS[0]]}
    document = {"Meta Data": {"6. Time Zone": "US/Eastern"}, "Time Series (5min)": series}
    assert bars(read(json.dumps(document)))[0][0] == "2024-01-02T14:30:00+00:00"
    reading = read(json.dumps({"bars": {"A": RECORDS, "B": RECORDS}}))
    assert [each.symbol for each in reading.series] == ["A", "B"]


def test_large_json_is_streamed_if_it_is_a_plain_list(monkeypatch):
    monkeypatch.setattr(limits, "MAX_WHOLE_BYTES", 10)
    assert bars(read(json.dumps(RECORDS, indent=1))) == BARS
    assert "cut short" in refusal(json.dumps(RECORDS)[:-1])
    assert "must be a plain list" in refusal(json.dumps({"results": RECORDS * 10_000}))


def test_what_unpacks_beyond_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 2**20)
    filler = " " * (2**20 + 1)
    for bomb in (
        zipped({"ABC.csv": filler}),
        zipped({"ABC.csv.gz": gzip.compress(filler.encode())}),
        zipped({"[Content_Types].xml": filler}),
        FRAME.assign(note=filler).to_parquet(),
    ):
        assert len(bomb) < 2**17
        assert "more than 1 MB" in refusal(bomb)


@pytest.mark.parametrize("form", ["Parquet", "lists"])
def test_the_limit_on_rows_holds_in_any_format(form, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BARS", 1)
    assert "more than 1 rows" in refusal(SAME_PRICES[form])
