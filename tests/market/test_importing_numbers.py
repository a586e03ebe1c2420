import random

import pytest

from tests.market.test_importing_support import HEADER, lines, read, refusal


def priced(*prices, volume="5", separator=";"):
    rows = [[f"{1800 + year}-01-02", *[price] * 4, volume] for year, price in enumerate(prices)]
    return lines(*(separator.join(row) for row in (HEADER.split(","), *rows)))


def closes(content):
    return read(content).series[0].close.tolist()


@pytest.mark.parametrize(("mark", "prefix"), [(".", ""), (",", ""), (".", "$")])
def test_every_digit_is_kept(mark, prefix):
    generator = random.Random(1)
    prices = [105.07, *(generator.lognormvariate(0, 8) for _ in range(150))]
    assert closes(priced(*(prefix + repr(price).replace(".", mark) for price in prices))) == prices


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1234", 1234),
        ("1234,5", 1234.5),
        ("1.234,5", 1234.5),
        ("1,234.5", 1234.5),
        ("1.234.567", 1234567),
        ("1,234,567", 1234567),
        ("12,34,567.5", 1234567.5),
        ("1'234.5", 1234.5),
        ("1\u202f234,5 €", 1234.5),
        ("0,125", 0.125),
        ("1234.567", 1234.567),
        ("1.5E-05", 0.000015),
    ],
)
def test_a_number_that_reads_only_one_way(text, value):
    assert closes(priced(text)) == [value]


@pytest.mark.parametrize(("text", "value"), [("100.26K", 100_260), ("8,16M", 8_160_000)])
def test_abbreviated_volume_is_exact(text, value):
    assert read(priced("2", volume=text)).series[0].volume.tolist() == [value]


@pytest.mark.parametrize(
    ("prices", "volume", "expected"),
    [
        (["105.070", "105.5"], "5", [105.07, 105.5]),
        (["105.070", "105.100,5"], "5", [105_070, 105_100.5]),
        (["105.070"], "8,16M", [105_070]),
        (["105,070"], "1,234,567", [105_070]),
        (["105,070", "105,5"], "5", [105.07, 105.5]),
    ],
)
def test_any_other_number_settles_a_doubtful_one(prices, volume, expected):
    assert closes(priced(*prices, volume=volume)) == expected


@pytest.mark.parametrize(
    ("text", "separator"),
    [("105.070", ";"), ("105.070", "\t"), ('"105.070"', ","), ('"105,070"', ",")],
)
def test_a_doubt_of_a_thousandfold_is_refused(text, separator):
    message = refusal(priced(text, separator=separator))
    assert message.startswith('Line 2: the open "105')
    assert "105.07 or 105070" in message or "105070 or 105.07" in message


def test_a_doubt_far_below_whole_numbers_is_refused_too():
    assert 'Line 352: the open "1.001" could be' in refusal(priced(*["999"] * 350, "1.001"))


def test_points_are_decimal_in_unquoted_csv_and_in_metatrader_exports():
    assert closes(priced("105.070", separator=",")) == [105.07]
    assert closes(priced("105.070", separator="\t").replace("Open", "<OPEN>")) == [105.07]


def test_decimal_commas_in_a_file_separated_by_commas():
    assert closes(priced('"15,17"', "15", separator=",")) == [15.17, 15]


@pytest.mark.parametrize(
    ("first", "second", "mark"), [("1.5", "1,6", "point"), ("1,5", "1.6", "comma")]
)
def test_two_decimal_marks_in_one_file_are_refused(first, second, mark):
    expected = f'Line 3: the open "{second}" does not fit the decimal {mark} of "{first}".'
    assert refusal(priced(first, second)).startswith(expected)


@pytest.mark.parametrize("text", ["#DIV/0!", "True", "1_000", "1.2.3", "12\x003", "5%", "$", "(2)"])
def test_what_is_not_a_number_is_refused(text):
    message = refusal(priced("1.5", text))
    assert message.startswith("Line 3: the open")
    assert "is not a number" in message
