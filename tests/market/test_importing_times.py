from datetime import UTC, datetime, timedelta

import pytest

from tests.market.test_importing_support import HEADER, bars, lines, read, refusal

NEW_YORK = "America/New_York"


def dated(*cells, heading="Date"):
    """The volume numbers the rows."""
    rows = (f"{cell};2;2;2;2;{number}" for number, cell in enumerate(cells))
    return lines(HEADER.replace(",", ";").replace("Date", heading), *rows)


def times(content, **options):
    return [bar[0].removesuffix(":00+00:00") for bar in bars(read(content, **options))]


@pytest.mark.parametrize(
    "cell",
    [
        *("2024-01-31", "2024/1/31", "2024.01.31", "20240131", "31/01/2024", "1/31/2024"),
        *("31.01.2024", "31-Jan-2024", "31JAN2024", "Jan 31, 2024", "Wed, January 31st, 2024"),
        "1/31/2024 12:00 AM",
    ],
)
def test_spellings_of_a_date(cell):
    assert times(dated(cell)) == ["2024-01-31T00:00"]


@pytest.mark.parametrize(
    "cell",
    [
        *("2024-01-31 14:30", "2024-01-31T14:30:00.000Z", "2024-01-31 14:30:00 UTC"),
        *("2024-01-31T09:30:00-05:00", "2024-01-31 20:00+0530", "2024-02-01 00:30+10"),
        *("31.01.2024 15:30:00.000 GMT+0100", "1/31/2024 2:30\u202fPM", "20240131 143000"),
        *("202401311430", "20240131143000", "1706711400", "1706711400.0", "1706711400000"),
        *("1706711400000000", "1706711400000000000"),
    ],
)
def test_spellings_of_a_time(cell):
    assert times(dated(cell)) == ["2024-01-31T14:30"]


@pytest.mark.parametrize("cell", ["2024-01-31 14:30:00.25", "1706711400.25", "1706711400250"])
def test_fractions_of_a_second_are_kept(cell):
    assert times(dated(cell)) == ["2024-01-31T14:30:00.250000+00:00"]


def test_epoch_seconds_that_happen_to_spell_a_date_stay_epochs():
    assert times(dated("1701010200")) == ["2023-11-26T14:50"]


def test_every_day_of_a_leap_year_before_1970():
    days = [datetime(1968, 1, 1, tzinfo=UTC) + timedelta(days=day) for day in range(366)]
    content = dated(*(f"{day.month}/{day.day}/{day.year}" for day in days))
    assert times(content) == [f"{day:%Y-%m-%dT%H:%M}" for day in days]


@pytest.mark.parametrize("clock", ["9:30", "09:30:00", "093000", "0930", "9:30 am"])
def test_date_and_time_in_two_columns(clock):
    assert times(dated(f"2024-01-31;{clock}", heading="Date;Time")) == ["2024-01-31T09:30"]


def test_of_two_time_columns_the_start_is_used_and_named():
    content = dated("2024-01-31 23:59;2024-01-31 00:00", heading="timestamp;timeOpen")
    assert times(content) == ["2024-01-31T00:00"]
    assert read(content).warnings == ['Times come from "timeOpen", not from "timestamp".']


@pytest.mark.parametrize(
    "cell",
    [
        *("2023-02-29", "2024-13-01", "13/13/2024", "2024-01-31 25:00", "2024-01-31 13:00 PM"),
        *("2024-01-31 09:30 EST", "2024-01", "today", "09:30", "01022024", "0001-01-01"),
        *("45322", "1.70671E+12"),
    ],
)
def test_what_is_not_a_time_is_refused(cell):
    assert refusal(dated("2024-01-30", cell)).startswith(f'Line 3: "{cell}"')


def test_a_row_without_a_date_is_refused():
    assert refusal(dated("2024-01-30", "")).startswith("Line 3 has prices but no date")


def test_a_later_date_settles_day_and_month():
    assert times(dated("01/02/2024", "13/02/2024"))[0] == "2024-02-01T00:00"
    assert times(dated("01/02/2024", "01/13/2024"))[0] == "2024-01-02T00:00"


def test_unsettled_day_and_month_need_the_date_order():
    content = dated("01/01/2024", "01/02/2024")
    assert refusal(content).startswith('Line 3: "01/02/2024" could be day first or month first')
    assert times(content, date_order="dmy")[1] == "2024-02-01T00:00"
    assert times(content, date_order="mdy")[1] == "2024-01-02T00:00"


def test_a_date_order_that_the_file_contradicts_is_refused():
    message = refusal(dated("01/02/2024", "13/02/2024"), date_order="mdy")
    assert message.startswith('Line 3: "13/02/2024" is not a date with the month first')


def test_both_orders_in_one_file_are_refused():
    message = refusal(dated("13/01/2024", "01/14/2024"))
    assert message.startswith('Line 3: "01/14/2024" cannot be day first, but "13/01/2024" on line')


def test_two_digit_years_are_in_the_past_with_a_warning():
    content = dated("12/31/62", "1/2/20")
    assert times(content) == ["1962-12-31T00:00", "2020-01-02T00:00"]
    assert "dated from 1962 to 2020" in read(content).warnings[0]


def test_two_digit_years_that_could_come_first_need_the_date_order():
    content = dated("24/01/02", "24/01/03")
    assert "could be day first or year first" in refusal(content)
    assert times(content, date_order="dmy") == ["2002-01-24T00:00", "2003-01-24T00:00"]


def test_each_time_gets_its_own_days_offset():
    content = dated("2024-03-08 09:30", "2024-03-11 09:30")
    assert times(content, timezone=NEW_YORK) == ["2024-03-08T14:30", "2024-03-11T13:30"]


def test_a_time_that_the_clocks_skipped_is_refused():
    message = refusal(dated("2024-03-10 01:30", "2024-03-10 02:30"), timezone=NEW_YORK)
    assert message.startswith("Line 3: 2024-03-10 02:30:00 never happened in America/New_York")


@pytest.mark.parametrize("step", [1, -1])
def test_a_repeated_hour_is_told_apart_by_the_order_of_rows(step):
    clocks = ["00:30", "01:00", "01:30", "01:00", "01:30", "02:00"][::step]
    content = dated(*(f"2024-11-03 {clock}" for clock in clocks))
    in_utc = ["04:30", "05:00", "05:30", "06:00", "06:30", "07:00"]
    assert times(content, timezone=NEW_YORK) == [f"2024-11-03T{clock}" for clock in in_utc]
    assert read(content, timezone=NEW_YORK).series[0].volume.tolist() == list(range(6))[::step]


def test_a_repeated_hour_that_appears_once_is_refused():
    content = dated("2024-11-03 00:00", "2024-11-03 01:00", "2024-11-03 02:00")
    assert "Line 3: 2024-11-03 01:00:00 happened twice" in refusal(content, timezone=NEW_YORK)


def test_a_day_without_a_midnight_starts_when_it_can():
    assert times(dated("2017-10-15"), timezone="America/Sao_Paulo") == ["2017-10-15T03:00"]


@pytest.mark.parametrize(
    "content",
    [
        dated("2024-01-31T14:30Z"),
        dated("1706711400"),
        dated("2024-01-31 14:30", heading="Gmt time"),
    ],
)
def test_the_files_own_zone_wins_with_a_warning(content):
    assert times(content, timezone=NEW_YORK) == ["2024-01-31T14:30"]
    assert "was not applied" in read(content, timezone=NEW_YORK).warnings[0]


@pytest.mark.parametrize(
    "content",
    [
        dated("2024-01-31 09:30", "2024-01-31T15:30Z"),
        dated("2024-01-31 09:30", "2024-01-31 10:30", heading="Time (ET)"),
        dated("2024-01-31 09:30", "2024-01-31 10:30", heading="Time (UTC-5)"),
        dated("2024-01-31 09:30;EST", "2024-01-31 10:30;EST", heading="Time;Time zone"),
    ],
)
def test_signs_of_another_zone_need_the_time_zone(content):
    assert "Set the time zone" in refusal(content)
    assert times(content, timezone=NEW_YORK) == ["2024-01-31T14:30", "2024-01-31T15:30"]


@pytest.mark.parametrize("name", ["New York", "America", "../UTC"])
def test_an_unknown_zone_is_refused(name):
    assert f'"{name}" is not a time zone' in refusal(dated("2024-01-31"), timezone=name)
