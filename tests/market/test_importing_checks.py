import pytest

from tests.market.test_importing_support import HEADER, lines, read, refusal

SOUND = "10,12,9,11,5"
HIGH_BELOW_CLOSE = "10,10.5,9,11,5"


def yearly(*bars):
    return lines(HEADER, *(f"{1900 + year}-01-02,{bar}" for year, bar in enumerate(bars)))


@pytest.mark.parametrize(
    ("bar", "fault"),
    [
        ("0,12,9,11,5", "the open is 0"),
        ("10,12,-9,11,5", "the low is -9"),
        ("10,inf,9,11,5", "the high is inf"),
        ("10,12,9,NaN,5", "the close is missing"),
        ("10,12,9,,5", "the close is missing"),
        ("10,12,9,11,-5", "the volume is -5"),
    ],
)
def test_an_impossible_value_is_refused(bar, fault):
    assert refusal(yearly("10.5,12,9,11,5", bar)).startswith(f"Line 3: {fault},")


def test_rows_without_prices_are_left_out_with_a_warning():
    reading = read(yearly(SOUND, "null,null,null,null,null", ",,,,0", SOUND))
    assert len(reading.series[0]) == 2
    assert reading.warnings == [
        'Left out 2 rows without prices, starting with "1901-01-02" on line 3.'
    ]


def test_a_blank_volume_is_zero_with_a_warning():
    reading = read(yearly(SOUND, "10,12,9,11,-"))
    assert reading.series[0].volume.tolist() == [5, 0]
    assert reading.warnings == [
        "Volume is blank in 1 row, starting with line 3, and was read as 0."
    ]


def test_rows_out_of_order_are_sorted_with_a_warning():
    reading = read(lines(HEADER, *(f"2024-01-0{day},2,2,2,2,{day}" for day in (1, 3, 2, 4))))
    assert reading.series[0].volume.tolist() == [1, 2, 3, 4]
    assert reading.warnings == ["The rows are out of time order at line 4, and were sorted."]


def test_a_copied_row_is_left_out_with_a_warning():
    reading = read(lines(HEADER, *[f"2024-01-02,{SOUND}"] * 2))
    assert len(reading.series[0]) == 1
    assert reading.warnings == ["Left out 1 repeated row, starting with line 3, a copy of line 2."]


def test_two_different_bars_for_one_time_are_refused():
    message = refusal(yearly(SOUND, SOUND) + "1900-01-02,10,12,9,11,6")
    assert message.startswith("Lines 2 and 4 give different bars for 1900-01-02T00:00:00+00:00")


@pytest.mark.parametrize(("bad", "total"), [(1, 3), (3, 10), (5, 100)])
def test_a_few_contradictory_bars_load_unchanged_with_a_warning(bad, total):
    reading = read(yearly(*[HIGH_BELOW_CLOSE] * bad, *[SOUND] * (total - bad)))
    assert reading.series[0].high[0] == 10.5
    [warning] = reading.warnings
    assert f"{bad} of {total} bars, starting with line 2 (open 10, high 10.5," in warning


@pytest.mark.parametrize(("bad", "total"), [(2, 2), (4, 10), (6, 100)])
def test_more_contradictory_bars_are_refused(bad, total):
    content = yearly(*[HIGH_BELOW_CLOSE] * bad, *[SOUND] * (total - bad))
    assert f"{bad} of {total} bars" in refusal(content)


def test_an_adjusted_close_among_raw_prices_is_refused_whatever_its_heading():
    assert "adjusted and unadjusted" in refusal(yearly(*["10,12,9,5.5,5"] * 5))


def test_noise_in_the_last_digit_is_no_contradiction():
    assert read(yearly("10,11,9,11.000000000000002,5")).warnings == []


def jump_to(price):
    return read(yearly("120,120,120,120,5", f"{price},{price},{price},{price},5"))


@pytest.mark.parametrize("price", [80, 61, 40, 17, 1200])
def test_a_jump_like_a_split_loads_with_a_warning(price):
    [warning] = jump_to(price).warnings
    assert f"ABC on 1901-01-02 (line 3), from a close of 120 to an open of {price}." in warning


@pytest.mark.parametrize("price", [90, 70, 150])
def test_other_large_moves_pass(price):
    assert jump_to(price).warnings == []
