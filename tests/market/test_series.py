import hashlib
import struct
from dataclasses import replace

import numpy as np
import pytest

from market.core.series import Series

HOUR, DAY = 3_600, 86_400


def series_at(seconds):
    base = np.arange(len(seconds)) + 100.07
    time = np.array([round(second * 1_000_000) for second in seconds], np.int64)
    return Series("ABC", time, base, base + 2, base - 1, base + 1, base * 10)


def values(series):
    return [column.tolist() for column in series.columns]


def test_a_bar_is_the_dict_that_agents_get():
    series = Series("ABC", np.array([-DAY * 1_000_000]), *np.array([[2.0], [4], [1], [3], [50]]))
    assert series.bar(0) == {
        "timestamp": "1969-12-31T00:00:00+00:00",
        "open": 2,
        "high": 4,
        "low": 1,
        "close": 3,
        "volume": 50,
        "symbol": "ABC",
    }


def test_packed_parts_unpack_to_the_whole():
    series = series_at([-DAY, 0, 0.000001, DAY, 2 * DAY])
    restored = Series.unpack("XYZ", [series[:2].pack(), series[2:].pack()])
    assert restored.symbol == "XYZ"
    assert values(restored) == values(series)
    assert restored.sha256 == series.sha256


def test_an_unknown_pack_version_is_refused():
    with pytest.raises(ValueError, match="newer Tradehelm"):
        Series.unpack("ABC", [b"\x02" + series_at([0]).pack()[1:]])


@pytest.mark.parametrize(
    ("seconds", "interval"),
    [
        ([0], None),
        ([0, 0.25, 0.5], "250ms"),
        ([0, 90, 180], "90s"),
        ([0, 900, 1800], "15m"),
        ([0, 4 * HOUR, 8 * HOUR], "4h"),
        ([0, 3 * DAY, 4 * DAY, 5 * DAY], "1d"),
        ([0, 7 * DAY, 14 * DAY], "1w"),
        ([0, 31 * DAY, 59 * DAY, 90 * DAY], "1mo"),
    ],
)
def test_the_interval_is_the_most_common_spacing(seconds, interval):
    assert series_at(seconds).interval == interval


def test_the_hash_covers_each_column_in_turn_little_endian():
    series = series_at([0, 60])
    spelled = struct.pack("<2q10d", *(value for column in values(series) for value in column))
    assert series.sha256 == hashlib.sha256(spelled).hexdigest()


def test_the_hash_ignores_the_symbol_and_the_memory_layout():
    series = series_at([0, 60])
    twin = replace(series, symbol="XYZ", close=series.close.astype(">f8").repeat(2)[::2])
    assert twin.sha256 == series.sha256
