"""Files, headers and rows."""

import gzip
import io

import pytest

from market.importing import MAX_BARS, limits, read_prices
from tests.market.test_importing_support import HEADER, bars, lines, read, refusal

ROWS = ["2024-01-02,105.07,106.5,104.25,106,1200", "2024-01-03,106.1,107,105.5,105.75,900"]
PLAIN = "\n".join([HEADER, *ROWS, ""])
BARS = [
    ("2024-01-02T00:00:00+00:00", 105.07, 106.5, 104.25, 106, 1200, "ABC"),
    ("2024-01-03T00:00:00+00:00", 106.1, 107, 105.5, 105.75, 900, "ABC"),
]


def with_column(heading, *cells):
    return lines(f"{HEADER},{heading}", *map(",".join, zip(ROWS, cells, strict=True)))


SAME_PRICES = {
    "plain": PLAIN,
    "semicolons": PLAIN.replace(",", ";"),
    "tabs": PLAIN.replace(",", "\t"),
    "pipes": PLAIN.replace(",", "|"),
    "spaces": PLAIN.replace(",", "   "),
    "padded cells": PLAIN.replace(",", " , "),
    "quoted cells": lines(*('"' + line.replace(",", '","') + '"' for line in (HEADER, *ROWS))),
    "CRLF": PLAIN.replace("\n", "\r\n"),
    "CR": PLAIN.replace("\n", "\r"),
    "no last newline": PLAIN.strip(),
    "BOM": PLAIN.encode("utf-8-sig"),
    "UTF-16": PLAIN.encode("utf-16"),
    "UTF-16 without BOM": PLAIN.encode("utf-16-le"),
    "Windows-1252": with_column("Note", "café", "£5").encode("cp1252"),
    "gzip": gzip.compress(PLAIN.encode()),
    "titles": lines("sep=,", "Open, High, Low, Close", '"An unclosed title', "", HEADER, *ROWS),
    "blank rows": lines("", HEADER, "", ROWS[0], ",,,,,", "  ", ROWS[1], "", ""),
    "repeated header": lines(HEADER, ROWS[0], HEADER, ROWS[1]),
    "trailing separators": lines(HEADER, ROWS[0] + ",,", ROWS[1] + ","),
    "trimmed empty cells": lines(HEADER + ",Note", *ROWS),
    "a cell over two lines": with_column("Note", '"one, and\ntwo"', "three"),
    "newest first": lines(HEADER, *reversed(ROWS)),
    "reordered": lines(*(",".join(reversed(line.split(","))) for line in (HEADER, *ROWS))),
    "adjusted close too": with_column("Adj Close", "53", "52.875"),
    "last too": with_column("Last", "106.2", "105.8"),
    "brackets": lines("<DATE>,<OPEN>,<HIGH>,<LOW>,<CLOSE>,<VOL>", *ROWS),
    "synonyms": lines("Trade Date,open_price,High (USD),LOW PRICE,Close/Last,Vol.", *ROWS),
    "letters": lines("t,o,h,l,c,v", *ROWS),
    "pandas index": lines(",1. open,2. high,3. low,4. close,5. volume", *ROWS),
    "all adjusted": lines("Date,Adj Open,Adj High,Adj Low,Adj Close,Adj Volume", *ROWS),
}


@pytest.mark.parametrize("form", SAME_PRICES)
def test_the_way_a_file_was_saved_changes_nothing(form):
    reading = read(SAME_PRICES[form])
    assert bars(reading) == BARS
    assert reading.warnings == []


REFUSED = {
    "The file is empty": b"",
    "a header but no prices": lines(HEADER, ",,,,,"),
    "zip file is damaged": b"PK\x03\x04" + bytes(40),
    "This is a web page": "<!DOCTYPE html><p>Too many requests</p>",
    "cannot be read as text": bytes(range(255, -1, -1)) * 3,
    "gzip file is damaged": gzip.compress(PLAIN.encode())[:-12],
    'No header and no bars were found. Line 1 is "Dear': lines("Dear client,", "Regards"),
    "looks like a bar, but is above the header": lines(ROWS[0], HEADER, ROWS[1]),
    "has no Low column": PLAIN.replace("Low", "Bottom"),
    "has no Date column": PLAIN.replace("Date", "Close time"),
    'more than one column is headed "Open"': with_column("Open,High,Low,Close", *["1,1,1,1"] * 2),
    'Line 1: "Adj Close" is adjusted and other prices are not': PLAIN.replace("Close", "Adj Close"),
    "has 7 cells, but the header has 6": PLAIN.replace("1200", "1,200"),
    'Line 3: "2024-01-03,106.1,107,105.5,105" has 5 cells': PLAIN.removesuffix(".75,900\n"),
    "Line 2: a quotation mark is unclosed": with_column("Note", '"open', "shut"),
    "Line 1 is longer than": "x" * 200_000,
    "Line 3 has prices but no symbol": with_column("Symbol", "A", ""),
    "is not a usable symbol": with_column("Symbol", "A", "B" * 33),
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_refusal_names_its_cause(message):
    assert message in refusal(REFUSED[message])


def test_rows_whose_widths_cancel_out_are_still_ragged():
    content = lines(HEADER, ROWS[0] + ",5", ROWS[1].removesuffix(",900"))
    assert "has 7 cells" in refusal(content)


def test_line_numbers_count_titles_blank_lines_and_cells_over_two_lines():
    content = lines("Title", HEADER + ",Note", "", ROWS[0] + ',"a', 'b"', "2024-01-03,x,1,1,1,1,")
    assert refusal(content).startswith('Line 6: the open "x" is not a number')


@pytest.mark.parametrize("padding", range(3))
def test_a_character_across_the_end_of_the_encoding_sample_is_still_utf8(padding):
    content = lines(HEADER + ",Symbol,Note", f"{ROWS[0]},É,{'x' * padding}{'€' * 30_000}")
    assert read(content).series[0].symbol == "É"


def test_a_symbol_column_gives_a_series_for_each_symbol():
    rows = [f"{symbol},{row}" for row in ROWS for symbol in ("NA", "007")]
    reading = read(lines(f"Ticker,{HEADER}", *rows))
    assert bars(reading) == [(*bar[:-1], symbol) for symbol in ("NA", "007") for bar in BARS]


def test_the_three_header_rows_of_yfinance_give_the_symbol():
    content = lines("Price,Open,High,Low,Close,Volume", "Ticker" + ",SPY" * 5, "Date,,,,,", *ROWS)
    assert bars(read(content)) == [(*bar[:-1], "SPY") for bar in BARS]


@pytest.mark.parametrize("heading", ["Spread", "Volume (USD)", "Volume (000s)"])
def test_without_a_volume_in_units_it_is_zero_with_a_warning(heading):
    reading = read(PLAIN.replace("Volume", heading))
    assert reading.series[0].volume.tolist() == [0, 0]
    [warning] = reading.warnings
    assert warning.startswith("No column is headed Volume, so every bar's volume is 0.")


def test_a_pairs_volume_is_that_of_its_base_asset():
    header = "Date,Symbol,Open,High,Low,Close,Volume USDT,Volume ETH"
    reading = read(lines(header, "2024-01-02,ETH/USDT,2,2,2,2,14,7"))
    assert reading.series[0].volume.tolist() == [7]


def test_tick_volume_serves_where_real_volume_is_zero():
    reading = read(with_column("Vol", "0", "0").replace("Volume", "TickVol"))
    assert bars(reading) == BARS
    assert reading.warnings == ['Volume comes from "TickVol".']


def test_a_note_is_left_out_with_a_warning_whichever_column_comes_first():
    reading = read(lines(f"Symbol,{HEADER}", *(f"ABC,{row}" for row in ROWS), "Source: a broker"))
    assert bars(reading) == BARS
    assert reading.warnings == [
        'Left out 1 row without prices, starting with "Source: a broker" on line 4.'
    ]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_the_file_is_read_from_its_start_and_left_open(pack):
    file = io.BytesIO(pack(PLAIN.encode()))
    assert [bars(read_prices(file, symbol="ABC")) for _ in range(2)] == [BARS, BARS]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_the_size_limit_holds_packed_or_not(pack, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 2**20)
    assert "more than 1 MB" in refusal(pack(PLAIN.encode() + b" " * 2**20))


def test_too_many_lines_are_refused_before_any_is_parsed():
    assert "more than 10,000,000 rows" in refusal(b"x\n" * (MAX_BARS + 1000))


def test_the_limit_on_bars_is_exact(monkeypatch):
    monkeypatch.setattr(limits, "MAX_BARS", 2)
    assert bars(read(PLAIN)) == BARS
    assert "more than 2 rows" in refusal(PLAIN + "2024-01-04,1,1,1,1,1")


def test_too_many_symbols_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "MAX_SYMBOLS", 1)
    assert refusal(with_column("Symbol", "A", "B")).startswith('Line 3: with "B" the file has more')
