"""Files that look ordinary, but whose plainest reading is wrong."""

import json

import pytest

from tests.market.test_importing import BARS, PLAIN, ROWS
from tests.market.test_importing_numbers import priced
from tests.market.test_importing_sources import MINUTES, written
from tests.market.test_importing_support import HEADER, bars, lines, read, refusal
from tests.market.test_importing_times import dated, times


def test_a_second_header_must_keep_the_order_of_the_first():
    assert bars(read(lines(HEADER, ROWS[0], HEADER.lower(), ROWS[1]))) == BARS
    content = lines(HEADER, ROWS[0], "Date,Close,High,Low,Open,Volume", ROWS[1])
    assert refusal(content).startswith("Line 3 is a second header")


@pytest.mark.parametrize(("price", "warnings"), [("4750250000000", 1), ("4750.250000000", 0)])
def test_databentos_billionths(price, warnings):
    header = "ts_event,rtype,publisher_id,open,high,low,close,volume"
    reading = read(lines(header, "1704187800000000000,33,1" + f",{price}" * 4 + ",7"))
    assert bars(reading)[0][1:6] == (4750.25, 4750.25, 4750.25, 4750.25, 7)
    assert len(reading.warnings) == warnings


def test_32nds_are_not_taken_for_thousands():
    assert "in 32nds" in refusal(priced("110'165"))
    assert read(priced("110'165"), decimal="point").series[0].close.tolist() == [110_165]
    assert read(priced("110'165", "110'900")).series[0].close.tolist() == [110_165, 110_900]


def test_a_point_that_only_the_layout_settles_is_mentioned():
    content = lines(HEADER, "2024-01-02,9.650,9.750,9.600,9.700,5")
    assert '"9.650" was read as a decimal point' in read(content).warnings[0]
    assert read(content, decimal="comma").series[0].close.tolist() == [9700]


def test_a_few_bars_without_a_header_may_have_the_close_first():
    assert bars(read(written("{t},{c},{h},{l},{o},{v}"))) == MINUTES


def test_without_a_header_a_symbol_may_come_last():
    content = written("{t},{o},{h},{l},{c},{v},ABC") + written("{t},{o},{h},{l},{c},{v},XYZ")
    assert [series.symbol for series in read(content).series] == ["ABC", "XYZ"]


@pytest.mark.parametrize(("names", "rows"), [("fields", "items"), ("column", "item")])
def test_json_that_names_its_columns_apart_from_its_rows(names, rows):
    table = {names: ["date", "close", "high", "low", "open"], rows: [["20240102", 3, 4, 1, 2]]}
    assert bars(read(json.dumps({"data": table})))[0][1:5] == (2, 4, 1, 3)


def test_dates_that_a_spreadsheet_swapped_up_to_the_twelfth():
    swapped = dated("2024-10-01", "2024-11-01", "2024-12-01", "15/01/2024", "16/01/2024")
    assert "swapped day and month" in refusal(swapped)
    assert times(dated("2024-01-11", "2024-01-12", "15/01/2024"))[0] == "2024-01-11T00:00"


def test_a_named_month_between_two_short_numbers():
    assert times(dated("16-Jan-24", "17-Jan-24"))[0] == "2024-01-16T00:00"
    assert times(dated("16-Jan-24"))[0] == "2024-01-16T00:00"
    year_first = dated("24-Jan-16", "24-Jan-17")
    assert "could be day first or year first" in refusal(year_first)
    assert times(year_first, date_order="ymd")[0] == "2024-01-16T00:00"


def test_a_month_with_a_short_year_is_no_day_without_one():
    assert times(dated("Feb 24", "Jan 24")) == ["2024-01-01T00:00", "2024-02-01T00:00"]
    assert '"Jan 24" cannot be read' in refusal(dated("Jan 24", "Jan 25"))


@pytest.mark.parametrize(
    "cell",
    [
        *("1,706,659,200,000", "1.706.659.200", "1\xa0706\xa0659\xa0200", "1.706659200000E+12"),
        *("2024-01-30 24:00", "2024/01/31(水)", "2024-01-31/2024-02-06"),
    ],
)
def test_rarer_spellings_of_a_time(cell):
    assert times(dated(cell)) == ["2024-01-31T00:00"]


def test_dotnets_ticks_are_not_nanoseconds():
    # 2024-01-31 is 738,915 days after the first day of the year 1.
    ticks = [(738_915 * 86_400 + 60 * minute) * 10**7 for minute in (0, 1)]
    assert times(dated(*ticks)) == ["2024-01-31T00:00", "2024-01-31T00:01"]
    assert times(dated(631_152_000 * 10**9)) == ["1990-01-01T00:00"]


def test_a_title_that_hints_at_a_zone_asks_for_it():
    assert "Set the time zone" in refusal("All times are Eastern\n" + dated("2024-01-31 09:30"))


def test_of_two_times_the_one_in_utc_is_read():
    content = lines("snapTime,snapTimeUTC,o,h,l,c", "2024-01-31 10:00,2024-01-31 09:00,1,1,1,1")
    assert times(content) == ["2024-01-31T09:00"]


def test_a_row_of_units_does_not_make_an_empty_volume_look_filled():
    content = lines("date,o,h,l,c,tickvol,vol", ",$,$,$,$,n,n", "2024-01-02,1,1,1,1,7,0")
    assert bars(read(content))[0][5] == 7


def test_bloombergs_blanks_and_closes_alone():
    assert bars(read(PLAIN + "2024-01-04" + ",#N/A N/A" * 5)) == BARS
    assert "for all four prices" in refusal(lines("Date,Close", "2024-01-02,7"))


@pytest.mark.parametrize("month", ["02", "Feb"])
def test_one_impossible_date_does_not_turn_days_into_years(month):
    assert refusal(dated(*(f"{day}-{month}-23" for day in (20, 21, 30)))).startswith("Line 4:")


def test_a_column_added_to_yfinances_three_headers():
    headers = ["Price,Open,High,Low,Close,Volume,SMA", "Ticker" + ",ABC" * 5 + ",", "Date,,,,,,"]
    assert bars(read(lines(*headers, *(row + ",1" for row in ROWS)))) == BARS


def test_a_swap_is_seen_in_evenly_spaced_dates_too():
    days = [f"2024-{day:02}-01" for day in range(1, 13)]
    assert "swapped day and month" in refusal(dated(*days, "13/01/2024"))


def test_a_point_beside_prices_just_under_a_thousand_is_asked_about():
    content = lines(HEADER, "2024-01-02,996,1.004,990,1.002,5")
    assert "separate thousands" in refusal(content)
    assert read(content, decimal="comma").series[0].close.tolist() == [1002]


def test_a_suffix_that_may_mean_thousands_is_mentioned():
    assert "read as trillions" in read(priced("12,5", volume="3,5T")).warnings[0]
