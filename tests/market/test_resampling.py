import io
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest

from market import exporting
from market.core.resampling import CannotResample, longer_than, resample
from market.core.series import Series
from market.core.times import iso_time
from market.exporting import csv_blocks
from market.importing import read_prices

NEW_YORK, UTC = ZoneInfo("America/New_York"), ZoneInfo("UTC")
RULES = {"open": "first", "high": "max", "low": "min", "close": "last", "volume": "sum"}


def walk(times, scale=100.0):
    """Synthetic bars, each with a volume of 1."""
    random = np.random.default_rng(len(times))
    open_, close = scale * np.exp(random.normal(0, 0.001, (2, len(times))).cumsum(axis=1))
    high, low = np.maximum(open_, close) * 1.001, np.minimum(open_, close) * 0.999
    return Series("X", times.as_unit("us").asi8, open_, high, low, close, np.ones(len(times)))


def sessions(first, last):
    times = pd.date_range(first, last, freq="30min", tz=NEW_YORK)
    times = times[times.day_of_week < 5]
    return times[times.indexer_between_time("09:30", "15:59")]


def labels(series):
    return [iso_time(time)[5:16] for time in series.time.tolist()]


@pytest.mark.parametrize("zone", ["UTC", "America/New_York", "Asia/Kolkata", "Australia/Sydney"])
@pytest.mark.parametrize(
    ("target", "rule"), [("1h", "1h"), ("1d", "1D"), ("1w", "W-MON"), ("1mo", "MS")]
)
def test_a_year_agrees_with_pandas_apart_from_its_unfinished_ends(zone, target, rule):
    times = pd.date_range("2025-01-08 10:15", "2025-12-17 10:00", freq="15min", tz=zone)
    series = walk(times)
    frame = pd.DataFrame(dict(zip(RULES, series.columns[1:], strict=True)), times)
    expected = frame.resample(rule, closed="left", label="left").agg(RULES)[1:-1]
    made, notes = resample(series, "15m", target, ZoneInfo(zone))
    assert made.time.tolist() == expected.index.as_unit("us").asi8.tolist()
    assert np.array_equal(np.array(made.columns[1:]).T, expected.to_numpy())
    assert ["left out" in note for note in notes] == [True, True]


def test_a_day_from_five_in_new_york_has_23_hours_when_the_clocks_go_forward():
    times = pd.date_range("2026-03-06 22:00Z", "2026-03-09 20:00Z", freq="h")
    made, notes = resample(walk(times), "1h", "1d", NEW_YORK, 17 * 60)
    assert labels(made) == ["03-06T22:00", "03-07T22:00", "03-08T21:00"]
    assert (made.volume.tolist(), notes) == ([24, 23, 24], [])


def test_a_stocks_bars_keep_to_their_sessions_and_only_an_unfinished_one_is_left_out():
    whole = walk(sessions("2026-03-04", "2026-03-11"))
    days, _ = resample(whole, "30m", "1d", NEW_YORK)
    assert [each[:5] for each in labels(days)] == ["03-04", "03-05", "03-06", "03-09", "03-10"]
    assert set(days.volume) == {13}
    shorter, notes = resample(whole[:-1], "30m", "1d", NEW_YORK)
    assert labels(shorter) == labels(days)[:-1]
    assert "2026-03-10T04:00:00+00:00, may be incomplete" in notes[-1]

    hours, _ = resample(whole, "30m", "1h", NEW_YORK, 9 * 60 + 30)
    assert labels(hours)[20:22] == ["03-06T20:30", "03-09T13:30"]
    assert hours.volume[:8].tolist() == [2, 2, 2, 2, 2, 2, 1, 2]


def test_a_week_that_ends_on_friday_is_whole():
    days = walk(pd.bdate_range("2026-02-02", "2026-03-06", tz="UTC"))
    assert resample(days, "1d", "1w", UTC).series.volume.tolist() == [5] * 5
    assert resample(days[:-1], "1d", "1w", UTC).series.volume.tolist() == [5] * 4


@pytest.mark.parametrize(
    ("every", "source", "target", "zone", "cause"),
    [
        ("2min", "2m", "5m", UTC, "2m bar of 2026-02-02T00:04:00.* would lie in two"),
        ("D", "1d", "1w", NEW_YORK, "would lie in two 1w bars"),
        ("D", "1d", "1h", UTC, "longer than 1d: 1w, 1mo"),
        ("h", "1h", "1w", UTC, "fewer than two whole 1w periods"),
    ],
)
def test_what_cannot_be_gathered_exactly_is_refused(every, source, target, zone, cause):
    series = walk(pd.date_range("2026-02-02", periods=30, freq=every, tz="UTC"))
    with pytest.raises(CannotResample, match=cause):
        resample(series, source, target, zone)


def test_an_odd_spacing_has_longer_intervals_too():
    series = walk(pd.date_range("2026-02-02", periods=3, freq="36000500ms", tz="UTC"))
    assert longer_than(series.interval) == ["12h", "1d", "1w", "1mo"]


@pytest.mark.parametrize(
    ("first", "every", "scale", "digits"),
    [
        ("1962-01-02", "D", 100, 20),
        ("2026-01-02", "min", 1e-7, 30),
        ("2026-01-02", "h", 1e17, 0),
        ("2026-01-02", "D", 105, 3),
        ("2026-01-02", "250ms", 1, 20),
    ],
)
def test_an_export_is_read_back_to_the_same_bars(first, every, scale, digits):
    time, *prices = walk(pd.date_range(first, periods=200, freq=every, tz="UTC"), scale).columns
    series = Series("X", time, *(column.round(digits) for column in prices))
    file = io.BytesIO(b"".join(csv_blocks([series[:1], series[1:]])))
    assert read_prices(file).series[0].sha256 == series.sha256


def test_resampling_and_export_over_rest_and_in_the_pages(owner, monkeypatch):
    hours = walk(pd.date_range("2026-01-01", periods=80, freq="h", tz="UTC"))
    text = b"".join(csv_blocks([hours])).decode()
    monkeypatch.setattr("market.actions._CHUNK_BARS", 30)
    monkeypatch.setattr(exporting, "_BLOCK_BARS", 20)
    original = owner.upload(text, name='=1+1 "a"', symbol="=2+2", synthetic=True).json()
    path = f"/api/datasets/{original['id']}"

    export = owner.api.get(f"{path}/export", headers={"Accept": "text/csv"})
    assert export["Content-Disposition"] == 'attachment; filename="11-a-synthetic.csv"'
    exported = export.getvalue().decode()
    assert "=" not in exported
    assert owner.upload(exported).json()["sha256"] == original["sha256"] == hours.sha256
    assert owner.web.get(f"/datasets/{original['id']}/export").getvalue().decode() == exported

    days = owner.create(f"{path}/resample", {"interval": "1d", "timezone": "asia/tokyo"})
    assert (days["bars"], days["first_time"][:16]) == (2, "2026-01-01T15:00")
    assert days["synthetic"]
    assert "days from 00:00 Asia/Tokyo" in days["credit"]
    for field, value in ("timezone", "Mars"), ("interval", "1m"), ("day_start", "09:30:10"):
        refusal = owner.post(f"{path}/resample", {"interval": "1d", field: value})
        assert (refusal.status_code, field in refusal.text) == (400, True)
    page = owner.web.post(f"/datasets/{original['id']}", {"interval": "4h"}, follow=True)
    assert "Made 20 bars of 4h." in page.text
