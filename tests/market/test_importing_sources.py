"""The headers, layouts and spellings that price sites and trading programs export."""
# ruff: noqa: RUF001

from datetime import date, timedelta

import pytest

from tests.market.test_importing import BARS, PLAIN, ROWS, with_column
from tests.market.test_importing_numbers import priced
from tests.market.test_importing_support import HEADER, bars, lines, read, refusal
from tests.market.test_importing_times import NEW_YORK, dated, times

# Each bar opens at the close before it.
WALK = [(10.5, 12.5, 9.5, 11.5), (11.5, 14.5, 10.5, 13.5), (13.5, 15.5, 11.5, 12.5)]
MINUTES = [(f"2024-01-02T09:3{n}:00+00:00", *bar, 700 + n, "ABC") for n, bar in enumerate(WALK)]


def written(form):
    return lines(
        *(
            form.format(o=o, h=h, l=low, c=c, v=700 + n, m=30 + n, t=1704187800 + 60 * n, n=n)
            for n, (o, h, low, c) in enumerate(WALK)
        )
    )


@pytest.mark.parametrize(
    "form",
    [
        "2024.01.02,09:{m},{o},{h},{l},{c},{v}",
        "20240102 09{m}00;{o};{h};{l};{c};{v}",
        "20240102,9{m}00,{o},{h},{l},{c},{v}",
        "2024-01-02 09:{m} {o} {h} {l} {c} {v}",
        "{t}000000,{o},{h},{l},{c},{v},{t}999999,8000.5,3",
        "{t},{l},{h},{o},{c},{v}",
        "{t}000,{o},{c},{h},{l},{v}",
        "{t},{o},{h},{l},{c},{c},{v},3",
        "{n},ABC,{t},{o},{h},{l},{c},{v}",
    ],
)
def test_without_a_header_the_values_show_the_columns(form):
    for content in (written(form), lines("A title", *reversed(written(form).splitlines()))):
        reading = read(content)
        assert bars(reading) == MINUTES
        assert "Going by their values" in reading.warnings[0]


def test_a_damaged_first_bar_is_not_taken_for_a_title():
    content = written("{t},{o},{h},{l},{c},{v}").replace("10.5", "x", 1)
    assert refusal(content).startswith('Line 1: the open "x"')


def test_columns_that_the_values_cannot_settle_are_asked_for():
    content = lines("2024-01-02,9,12,10,11", "2024-01-03,9,12,10,11")
    assert "which is the open and which the close" in refusal(content)
    reading = read(content, columns="low=2,high=3,close=4,open=5")
    assert bars(reading)[0][1:5] == (11, 12, 9, 10)


@pytest.mark.parametrize(
    ("header", "encoding"),
    [
        ("Data,Abertura,Máxima,Mínima,Último,Vol.", "cp1252"),
        ("Fecha,Apertura,Máximo,Mínimo,Cierre,Volumen", "utf-8"),
        ("Datum,Eröffn.,Hoch,Tief,Zuletzt,Vol.", "utf-16"),
        ("Date,Ouv.,Plus Haut,Plus Bas,Dernier,Vol.", "utf-8"),
        ("Data,Otwarcie,Najwyższy,Najniższy,Zamknięcie,Wolumen", "cp1250"),
        ("Tarih,Açılış,Yüksek,Düşük,Şimdi,Hac.", "cp1254"),
        ("Дата,Откр.,Макс.,Мин.,Цена,Объём", "cp1251"),
        ("日期,开盘,最高,最低,收盘,成交量", "gbk"),
        ("日付,始値,高値,安値,終値,出来高", "cp932"),
        ("날짜,시가,고가,저가,종가,거래량", "cp949"),
        ("Date,ABC.Open,ABC.High,ABC.Low,ABC.Close,ABC.Volume", "utf-8"),
    ],
)
def test_headers_in_other_languages(header, encoding):
    reading = read(lines(header, *ROWS).encode(encoding))
    assert (bars(reading), reading.warnings) == (BARS, [])


@pytest.mark.parametrize("order", [1, -1])
def test_symbols_side_by_side_as_yfinance_writes_them(order):
    headers = ["Price" + ",Open,High,Low,Close,Volume" * 2, "Ticker" + ",ABC" * 5 + ",X.DE" * 5]
    reading = read(
        lines(*headers[::order], "Date" + "," * 10, ROWS[0] + ",,,,,", ROWS[1] + ",2" * 5)
    )
    assert bars(reading) == [*BARS, (BARS[1][0], 2, 2, 2, 2, 2, "X.DE")]


def test_of_a_repeated_heading_the_first_is_read_with_a_warning():
    reading = read(with_column("High", "200", "200"))
    assert bars(reading) == BARS
    assert "The first, column 3, was read" in reading.warnings[0]


def test_of_bid_and_ask_the_bid_is_read():
    header = "Date,AskOpen,AskHigh,AskLow,AskClose,BidOpen,BidHigh,BidLow,BidClose"
    reading = read(lines(header, "2024-01-02,3,3,3,3,2,2,2,2"))
    assert reading.series[0].close.tolist() == [2]
    assert "The prices are those of the bid." in reading.warnings


def test_chosen_columns_override_the_header():
    content = PLAIN.replace("Open,High,Low", "High,Low,Open")
    assert bars(read(content, columns="open=High,high=3,low=4")) == BARS
    closes = read(lines("Date,Close", "2024-01-02,7"), columns="open=2,high=2,low=2")
    assert bars(closes)[0][1:6] == (7, 7, 7, 7, 0)


@pytest.mark.parametrize("columns", ["close=9", "close=Nope", "colour=1", "close", "time=2,open=2"])
def test_a_bad_choice_of_columns_is_refused(columns):
    assert "column" in refusal(PLAIN, columns=columns).lower()


@pytest.mark.parametrize(
    "cell",
    [
        *("31 janv. 2024", "31. Januar 2024", "31 de enero de 2024", "31 января 2024"),
        *("2024年1月31日", "2024년 01월 31일", "2024. 01. 31.", "31012024", "45322", "20240131.0"),
        "Wed Jan 31 2024 01:00:00 GMT+0100 (Central European Time)",
        *("2024-01-31 12-AM", "20240130 19:00:00 US/Eastern"),
    ],
)
def test_more_spellings_of_a_date(cell):
    assert times(dated(cell)) == ["2024-01-31T00:00"]


def test_months_alone_and_a_spreadsheets_fractions_of_a_day():
    assert times(dated("2024-01", "Feb 2024")) == ["2024-01-01T00:00", "2024-02-01T00:00"]
    assert times(dated("45322,3958333333"), timezone=NEW_YORK) == ["2024-01-31T14:30"]


@pytest.mark.parametrize("unit", [1, 10**3, 10**6, 10**9])
@pytest.mark.parametrize("days", [(-2921, -2920), (-1, 0, 1), (-2921, 40, 400, 19000)])
def test_epochs_in_any_unit_before_and_around_1970(days, unit):
    expected = [f"{date(1970, 1, 1) + timedelta(day)}T00:00" for day in days]
    assert times(dated(*(day * 86_400 * unit for day in days))) == expected


def test_epochs_may_change_their_unit_with_a_warning():
    content = dated("1706711400000", "1706711460000000")
    assert times(content) == ["2024-01-31T14:30", "2024-01-31T14:31"]
    assert read(content).warnings == ["The times mix units, and were read as ms and us."]


def test_row_numbers_are_no_times_unless_the_user_says_so():
    assert '"1" is a number, and no date' in refusal(dated(1, 2))
    assert times(dated(1, 2), time_unit="days") == ["1970-01-02T00:00", "1970-01-03T00:00"]


@pytest.mark.parametrize(
    ("cells", "last"),
    [
        ([f"{day:02}/01/2024" for day in (3, 4, 5, 8)], "2024-01-08T00:00"),
        ([f"01/{day:02}/2024" for day in (3, 4, 5, 8)], "2024-01-08T00:00"),
        (["11/01/2023", "12/01/2023", "01/01/2024"], "2024-01-01T00:00"),
        (["09/01/2024 22:00", "09/01/2024 23:00", "10/01/2024 00:00"], "2024-01-10T00:00"),
    ],
)
def test_continuity_settles_day_and_month_with_a_warning(cells, last):
    assert times(dated(*cells))[-1] == last
    assert "only then do the bars follow each other" in read(dated(*cells)).warnings[0]


def test_days_in_a_row_could_be_months_in_a_row():
    assert "could be day first" in refusal(dated("01/01/2024", "02/01/2024", "03/01/2024"))


def test_the_last_number_of_a_file_can_settle_its_decimal_mark():
    content = priced(*["105.070"] * 310, "105.070,5")
    assert read(content).series[0].close[0] == 105_070


def test_a_percentage_or_the_user_settles_the_decimal_mark():
    content = priced("105.070").replace("Volume", "Var%").replace(";5\n", ";0,86%\n")
    assert read(content).series[0].close.tolist() == [105_070]
    assert read(priced("105.070"), decimal="point").series[0].close.tolist() == [105.07]
    assert "decimal comma that was chosen" in refusal(priced("1.5"), decimal="comma")


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("R$ 1.234,5", 1234.5),
        ("12,5 zł", 12.5),
        ("1.5 USD", 1.5),
        ("1,5 Mio.", 1.5e6),
        ("2万", 2e4),
    ],
)
def test_currencies_and_abbreviations(text, value):
    assert read(priced(text)).series[0].close.tolist() == [value]


def cases(reading):
    return {finding["kind"]: finding["cases"] for finding in reading.report}


@pytest.mark.parametrize(("keep", "close", "gone"), [("first", 1, 3), ("last", 2, 2)])
def test_the_user_chooses_among_different_bars_for_one_time(keep, close, gone):
    reading = read(lines(HEADER, "2024-01-02,1,1,1,1,5", "2024-01-02,2,2,2,2,5"), duplicates=keep)
    assert reading.series[0].close.tolist() == [close]
    assert cases(reading)["conflicts"][0].startswith(f"line {gone},")


def test_impossible_rows_are_left_out_on_request_and_listed():
    reading = read(PLAIN + lines("2024-01-04,0,1,1,1,1", "2024-01-05,1,1,1,,1"), bad_rows="drop")
    assert bars(reading) == BARS
    assert cases(reading) == {
        "impossible": ["line 4: the open is 0", "line 5: the close is missing"]
    }


def january(*without, weekends=False):
    days = [date(2024, 1, day) for day in range(1, 32) if day not in without]
    return [day for day in days if weekends or day.weekday() < 5]


def test_weekends_nights_and_a_holiday_are_no_gaps():
    assert read(dated(*january(15))).report == []
    hours = [f"{day} {hour}:00" for day in january(15) for hour in range(10, 16)]
    assert read(dated(*hours)).report == []
    hours.remove("2024-01-03 12:00")
    assert cases(read(dated(*hours)))["gaps"] == [
        "ABC between 2024-01-03 11:00:00 and 2024-01-03 13:00:00 (line 16), "
        "with about 1 bar missing"
    ]


def test_missing_days_are_gaps():
    assert "about 3 bars missing" in read(dated(*january(11, 12, 15))).warnings[0]
    assert "about 1 bar missing" in read(dated(*january(13, weekends=True))).warnings[0]
