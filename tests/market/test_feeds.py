from datetime import datetime, timedelta

import pandas as pd
import pytest
from yfinance import exceptions

from market.feeds.condition import condition
from market.feeds.sources import SOURCES, FeedError, Throttled
from market.feeds.streams import due_streams, follow, poll
from market.models import StreamBar
from tests.feeds import NOON, minute_of, scripted

STOCKS = SOURCES["yahoo"].calendar


def at(text):
    return datetime.fromisoformat(f"{text}Z")


def following(symbol="BTC/USDT", interval="1m", history=3, source="binance"):
    return follow(source, [(symbol, interval, history)])[symbol, interval]


def stored(column="close"):
    return list(StreamBar.objects.order_by("end").values_list(column, flat=True))


@pytest.mark.parametrize(
    ("moment", "opens", "closes"),
    [
        ("2026-03-06T15:00", "2026-03-06T14:30", "2026-03-06T21:00"),
        ("2026-03-06T21:00", "2026-03-09T13:30", "2026-03-09T20:00"),  # Clocks go forward.
        ("2026-11-25T22:00", "2026-11-27T14:30", "2026-11-27T18:00"),  # Thanksgiving, a half day.
    ],
)
def test_sessions_follow_the_exchanges_own_zone_and_holidays(moment, opens, closes):
    assert STOCKS.session(at(moment)) == (at(opens), at(closes))


@pytest.mark.parametrize(
    ("start", "interval", "end"),
    [
        ("2026-03-06T20:30", "1h", "2026-03-06T21:00"),
        ("2026-11-27T00:00", "1d", "2026-11-27T18:00"),
        ("2026-11-26T00:00", "1d", None),
        ("2026-03-06T21:00", "1m", None),
        ("2026-03-06T15:00:37", "1m", None),
    ],
)
def test_a_stock_bar_ends_with_its_session_and_none_lies_outside_one(start, interval, end):
    assert STOCKS.bar_end(at(start), interval) == (end and at(end))


@pytest.mark.parametrize(
    ("latest", "now", "expected"),
    [
        ("2026-03-06T15:00", "2026-03-06T15:04", "current"),
        ("2026-03-06T15:00", "2026-03-06T15:04:01", "quiet"),
        ("2026-03-06T20:59", "2026-03-08T15:00", "closed"),
        ("2026-03-06T20:59", "2026-03-09T13:32", "closed"),
        ("2026-03-06T20:59", "2026-03-09T13:34", "quiet"),
    ],
)
def test_a_feed_is_quiet_only_during_a_session(latest, now, expected):
    assert condition(STOCKS, at(latest), at(now)) == expected


def test_only_closed_bars_are_stored_and_none_is_revised(database, exchange, clock):
    exchange.minutes["BTC"] = scripted(1, 2, 3, start=NOON - timedelta(minutes=2))
    stream = following()
    assert poll(stream).closed_through == NOON
    assert stored()[-2:] == [1, 2]
    assert poll(stream) is None

    exchange.minutes["BTC"] = scripted(7)
    clock.shift(60)
    poll(stream)
    assert stored()[-3:] == [1, 2, 7]


def test_a_bar_with_no_successor_is_taken_only_once_it_has_settled(database, exchange, clock):
    exchange.minutes["BTC"] = scripted(1, 2, None, start=NOON - timedelta(minutes=2))
    stream = following()
    poll(stream)
    assert stored()[-1] == 1
    clock.shift(30)
    poll(stream)
    assert stored()[-1] == 2


def test_history_is_paged_fetched_once_and_deepened_for_a_later_follower(database, exchange):
    exchange.minutes["BTC"] = lambda minute: (minute,) * 4
    poll(following(history=5))
    poll(following(history=2_100))
    assert stored()[-2_100:] == list(range(minute_of(NOON) - 2_100, minute_of(NOON)))
    exchange.requests.clear()
    poll(following(history=500))
    assert [int(each["startTime"]) // 60_000 for each in exchange.requests] == [minute_of(NOON) - 1]


@pytest.mark.parametrize(
    ("status", "error", "pause"), [(429, "limiting requests", 60), (503, "gave no prices", 10)]
)
def test_a_failure_is_named_and_waited_out_and_loses_no_bar(
    database, exchange, clock, status, error, pause
):
    stream = following()
    poll(stream)
    before, exchange.status = len(stored()), status
    clock.shift(120)
    assert error in poll(stream).error
    clock.shift(pause - 1)
    following()
    assert not due_streams()

    exchange.status = 200
    clock.move_to(NOON + timedelta(minutes=10, seconds=2))
    assert (poll(stream).error, len(stored())) == ("", before + 10)


def test_yahoos_gaps_repeats_and_live_row_are_left_out(database, yahoo, clock):
    clock.move_to(at("2026-03-04T14:34:20"))
    times = ["09:30:00", "09:31:00", "09:32:00", "09:32:00", "09:33:00", "09:34:15"]
    yahoo.frame = pd.DataFrame(
        {name: [1, None, 2, 3, 4, 5] for name in ("Open", "High", "Low", "Close", "Volume")},
        pd.DatetimeIndex([f"2026-03-04 {time}" for time in times], tz="America/New_York"),
    )
    poll(following("IBM", source="yahoo"))
    assert (stored(), stored("start")[0]) == ([1, 3, 4], at("2026-03-04T14:30"))


def test_a_daily_bar_waits_for_the_closing_auction_and_nothing_is_asked_overnight(
    database, yahoo, clock
):
    yahoo.prices = {"2026-03-05": 1, "2026-03-06": 2}
    clock.move_to(at("2026-03-06T21:00:05"))
    stream = following("IBM", "1d", source="yahoo")
    poll(stream)
    assert stored() == [1]
    clock.shift(300)
    assert poll(stream).due_at.replace(microsecond=0) == at("2026-03-09T20:00")
    assert stored("start") == [at("2026-03-05T00:00"), at("2026-03-06T00:00")]


def test_yahoo_is_asked_only_for_what_it_keeps(yahoo):
    SOURCES["yahoo"].fetch("IBM", "1m", NOON - timedelta(days=90), NOON)
    assert NOON - yahoo.calls[0][1] < timedelta(days=30)
    assert all(end - start <= timedelta(days=8) for _, start, end in yahoo.calls)
    assert yahoo.calls[-1][2] == NOON


@pytest.mark.parametrize(
    ("raised", "expected"), [(exceptions.YFRateLimitError(), Throttled), (OSError(), FeedError)]
)
def test_yahoos_failures_are_errors_and_not_empty_markets(yahoo, raised, expected):
    yahoo.error = raised
    with pytest.raises(expected, match="Yahoo"):
        SOURCES["yahoo"].fetch("IBM", "1d", NOON - timedelta(days=9), NOON)
