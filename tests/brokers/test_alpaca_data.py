from datetime import datetime, timedelta

import pytest

from brokers.venues.errors import Declined
from tests.brokers.standins import alpaca_desk

desk = alpaca_desk.desk


def at(text):
    return datetime.fromisoformat(f"2026-{text}Z")


def move(desk, *moves):
    for moment, price in moves:
        desk.clock.move_to(at(moment))
        desk.floor.set_price("IBM", price)


def test_hours_start_at_the_open_and_leave_out_extended_hours(desk):
    move(desk, ("03-04T15:10", 204), ("03-04T15:20", 198), ("03-04T15:40", 201))
    move(desk, ("03-04T21:05", 300), ("03-05T14:00", 202), ("03-05T14:35", 203))
    desk.alpaca.data.page_bars = 7
    bars = desk.venue.bars("IBM", "1h", at("03-04T00:00"), at("03-05T14:35"))
    starts = [at(f"03-04T{hour}:30") for hour in range(14, 21)]
    assert [bar.start for bar in bars] == [*starts, at("03-05T14:30")]
    assert bars[0][1:] == (200, 204, 198, 198, 200)
    assert bars[6][1:] == (201, 201, 201, 201, 100)
    assert bars[7][1:] == (202, 203, 202, 203, 100)


def test_no_hour_is_cut_by_the_ends_of_the_period(desk):
    desk.clock.move_to(at("03-05T00:00"))
    bars = desk.venue.bars("IBM", "1h", at("03-04T15:00"), at("03-04T16:30"))
    assert [(b.start, b.volume) for b in bars] == [(at(f"03-04T{h}:30"), 200) for h in (15, 16)]


def test_minutes_follow_summer_time_and_an_early_close(desk):
    desk.clock.move_to(at("12-01T00:00"))
    for day, first, count in (("03-09", "13:30", 390), ("11-27", "14:30", 210)):
        bars = desk.venue.bars("IBM", "1m", at(f"{day}T00:00"), at(f"{day}T23:59"))
        assert (bars[0].start, len(bars)) == (at(f"{day}T{first}"), count)


def test_a_day_starts_at_midnight_utc_of_its_session(desk):
    move(desk, ("03-09T14:00", 210))
    bars = desk.venue.bars("IBM", "1d", at("03-05T00:00"), at("03-09T00:00"))
    days = [(at("03-05T00:00"), 200), (at("03-06T00:00"), 200), (at("03-09T00:00"), 210)]
    assert [(bar.start, bar.close) for bar in bars] == days


def test_a_setting_chooses_the_feed(desk, monkeypatch):
    def bars():
        return desk.venue.bars("IBM", "5m", desk.began, desk.began)

    monkeypatch.setenv("TRADEHELM_ALPACA_FEED", "best")
    with pytest.raises(Declined, match="iex or sip"):
        bars()
    monkeypatch.setenv("TRADEHELM_ALPACA_FEED", "sip")
    with pytest.raises(Declined, match="subscription"):
        bars()
    desk.alpaca.data.feeds = {"sip"}
    assert len(bars()) == 1


def test_news_is_paged_bounded_and_newest_first(desk):
    publish, minute = desk.alpaca.data.publish, timedelta(minutes=1)
    publish("IBM", "Q&amp;A", desk.began - 30 * minute, updated=desk.began + minute)
    publish("SPY", "Another symbol", desk.began)
    publish("IBM", "Too late", desk.began + minute)
    for age in range(260):
        publish("IBM", f"Story {age}", desk.began - age * minute)
    articles = desk.venue.news("IBM", desk.began - timedelta(days=1), desk.began)
    headlines = [article.headline for article in articles]
    assert headlines == [*(f"Story {n}" for n in range(30)), "Q&A"] + [
        f"Story {n}" for n in range(30, 199)
    ]
    assert articles[30][:3] == ("1", desk.began - 30 * minute, desk.began + minute)
    assert len(desk.exchanges) == 4
