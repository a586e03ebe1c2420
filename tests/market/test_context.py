import io
import json
from datetime import timedelta

import pytest
import time_machine
from django.core.management import CommandError, call_command
from django.db import connection

from market.context import finnhub as client
from market.context.snapshots import outside_context
from tests.market.outside import KEY, Finnhub, as_file, at, upload

NEWS, CALENDAR = "/company-news", "/calendar/economic"
NOON = at("2024-03-13 12:00")


@pytest.fixture
def clock():
    with time_machine.travel(at("2024-12-02 15:00")) as traveller:
        yield traveller


@pytest.fixture
def finnhub(settings, clock):
    server = Finnhub()
    settings.FINNHUB_URL, settings.FINNHUB_API_KEY = server.url, KEY
    server.publish("2024-03-12 09:00", "Earlier")
    server.schedule("2024-03-12 12:30:00", "CPI")
    yield server
    server.close()


def context(person, as_of=NOON, symbol="IBM", **options):
    return outside_context(person.workspace_id, symbol, as_of, **options)


def headlines(snapshot):
    return [item["headline"] for item in snapshot["news"]["items"]]


def test_nothing_from_after_the_moment_is_shown(owner, finnhub):
    finnhub.publish("2024-03-06 12:00", "Too old")
    finnhub.publish("2024-03-13 12:00:00", "Just in")
    finnhub.publish("2024-03-13 12:00:01", "Later")
    finnhub.schedule("2024-03-13 00:00:00", "Some time today")
    finnhub.schedule("2024-03-13 12:30:00", "Claims", actual=7.77, prev=8.88)
    finnhub.schedule("2024-03-13 13:00:00", "Minor", impact="low")
    afterwards = context(owner, NOON + timedelta(hours=1))
    snapshot = context(owner)

    assert headlines(snapshot) == ["Just in", "Earlier"]
    events = snapshot["calendar"]["items"]
    assert [(e["event"], e["actual"], e["previous"], e["estimate"]) for e in events] == [
        ("CPI", 3.1, 2.9, 3),
        ("Some time today", None, None, 3),
        ("Claims", None, None, 3),
    ]
    released = afterwards["calendar"]["items"][2]
    assert (released["id"], released["actual"]) == (events[2]["id"], 7.77)
    assert released["hash"] != events[2]["hash"]
    assert headlines(afterwards) == ["Later", "Just in", "Earlier"]
    assert KEY not in str(finnhub.requests)


def test_a_repeated_moment_gives_the_same_bytes_and_the_present_is_topped_up(owner, finnhub, clock):
    finnhub.publish("2024-12-02 14:00", "Morning")
    finnhub.schedule("2024-12-02 15:05:00", "PMI", actual=None)
    now = at("2024-12-02 15:00")
    first = json.dumps(context(owner, now))
    finnhub.publish("2024-12-02 14:30", "Indexed late")
    finnhub.events[-1]["actual"] = 48.4
    clock.shift(600)
    later = context(owner, now + timedelta(minutes=10))

    assert headlines(later) == ["Indexed late", "Morning"]
    assert later["calendar"]["items"][0]["actual"] == 48.4
    assert json.dumps(context(owner, now)) == first
    assert finnhub.spans() == [("2024-11-25", "2024-12-02"), ("2024-12-02", "2024-12-02")]
    assert len(finnhub.spans(CALENDAR)) == 2


def test_a_backtest_asks_for_each_day_once_and_workspaces_share_them(owner, outsider, finnhub):
    for day in range(32):
        context(owner, NOON + timedelta(days=day))
    assert finnhub.spans() == [("2024-03-06", "2024-04-10"), ("2024-04-11", "2024-05-09")]
    assert headlines(context(outsider)) == ["Earlier"]
    assert len(finnhub.requests) == 4


def test_a_reply_that_was_cut_short_is_completed_and_a_snapshot_is_bounded(owner, finnhub):
    start = at("2024-03-13 00:00")
    for hour in range(600):
        finnhub.publish(str(start + timedelta(hours=hour)), f"Story {hour}", summary="x" * 900)
    finnhub.publish("2024-03-13 11:30", "Story 11", summary="x" * 900)
    finnhub.publish("2024-03-13 11:45", "Two\nlines\x00\x1b\u202e \ud800" + "y" * 300)
    finnhub.publish("2024-03-13 11:50", None)
    for number in range(20):
        finnhub.schedule("2024-03-13 12:30:00", f"Abroad {number}", country="DE")
    snapshot = context(owner)

    assert headlines(snapshot) == [
        "Story 12",
        "Two lines " + "y" * 189 + "…",
        *(f"Story {hour}" for hour in range(11, 3, -1)),
    ]
    assert len(snapshot["news"]["items"][0]["summary"]) == 500
    events = snapshot["calendar"]["items"]
    assert (len(events), events[0]["event"]) == (12, "CPI")


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (403, "403"),
        (429, "429"),
        (302, "302"),
        ("hang", "in time"),
        (b"<html>", "could not be read"),
        (b'[{"title": "renamed"}]', "could not be read"),
    ],
)
def test_a_failure_is_unavailable_is_waited_for_once_and_is_made_good(
    owner, finnhub, clock, monkeypatch, fault, cause
):
    finnhub.faults[NEWS] = fault
    with monkeypatch.context() as patch:
        patch.setattr(client, "TIMEOUT_SECONDS", 0.3 if fault == "hang" else 8)
        for day in range(0, 200, 50):
            news = context(owner, NOON + timedelta(days=day))["news"]
            assert (news["status"], news["items"]) == ("unavailable", [])
            assert cause in news["cause"]
    assert len(finnhub.spans()) == 1
    assert finnhub.spans("/elsewhere") == []

    finnhub.faults.clear()
    clock.shift(3_601)
    assert headlines(context(owner)) == ["Earlier"]


def test_a_free_key_has_news_and_no_calendar_and_a_missing_one_neither(owner, finnhub, settings):
    finnhub.faults[CALENDAR] = 403
    for key, cause in (("", "FINNHUB_API_KEY"), ("wrong", "401"), ("a\nb", "not be reached")):
        settings.FINNHUB_API_KEY = key
        snapshot = context(owner)
        for section in (snapshot["news"], snapshot["calendar"]):
            assert (section["status"], cause in section["cause"]) == ("unavailable", True)
    assert len(finnhub.requests) == 1

    settings.FINNHUB_API_KEY = KEY
    assert context(owner)["calendar"]["status"] == "unavailable"
    finnhub.publish("2024-03-12 09:00", "Class B", "BRK.B")
    assert headlines(context(owner, symbol="BRK-B")) == ["Class B"]
    assert "North American" in context(owner, symbol="BTC/USDT")["news"]["cause"]


def test_an_empty_reply_is_a_quiet_week_only_where_every_plan_reaches(owner, finnhub):
    quiet, old = context(owner, at("2024-09-02")), context(owner, at("2019-09-02"))
    assert quiet["news"] == {"status": "available", "cause": "", "items": []}
    assert (old["news"]["status"], old["calendar"]["status"]) == ("unavailable", "unavailable")
    assert context(owner, at("2019-09-02")) == old
    assert len(finnhub.requests) == 4


def test_an_upload_joins_its_own_workspaces_snapshots_until_it_is_deleted(owner, outsider, finnhub):
    before = context(owner)
    text = (
        "Date;Ticker;Title;Source\n"
        '2024-03-13 07:59;ibm;"Up; sharply";Desk\n'
        "2024-03-13 08:01;IBM;After noon in UTC\n"
        "2024-03-13;IBM;Some time that day\n"
        "1710320400;IBM;Nine in UTC\n"
    )
    file = upload(owner, "/api/news-files", text, timezone="America/New_York").json()

    assert (file["articles"], file["symbols"]) == (4, ["IBM"])
    assert owner.get("/api/news-files")["results"] == [file]
    assert headlines(context(owner)) == ["Up; sharply", "Nine in UTC", "Earlier"]
    assert context(outsider) == before
    assert owner.api.delete(f"/api/news-files/{file['id']}").status_code == 204
    assert context(owner) == before
    assert len(finnhub.requests) == 2


def test_json_from_the_page_is_read_without_finnhub(owner):
    rows = [{"time": "2024-03-13T12:30:00+01:00", "symbol": "BTC-USD", "headline": "Halving"}]
    assert owner.web.post("/datasets/news", {"file": as_file(json.dumps(rows))}).status_code == 302
    news = context(owner, symbol="BTC-USD")["news"]
    assert (news["status"], news["items"][0]["time"]) == ("partial", "2024-03-13T11:30:00+00:00")


def test_a_bad_file_is_refused_whole_with_its_rows_named(owner):
    head = "time,symbol,headline\n2024-01-02,IBM,Fine\n"
    for content, cause in (
        (head + '2024-01-02,IBM,"Two\nlines"\n03/04/2024,IBM,x', 'Line 5, time: "03/04/2024" is'),
        (head + "2024-01-02,,x\n2024-01-02,IBM", "required. Line 4, headline: This field"),
        (head + "2024-01-02,IBM,Up, then down", "Line 3: It has more cells"),
        (head + '2024-01-02,IBM,"Open\n2024-01-03,IBM,x', "Line 3 is not valid CSV"),
        (head + "0001-01-01T00:00+05:00,IBM,x\n" * 8, "errors in 3 more"),
        (head.encode() + b"\xe9", "Line 3 is not UTF-8"),
        ("time,headline\n2024-01-02,x", 'one "symbol" column'),
        ("time,symbol,headline\n", "no rows"),
        ('[{"time": 1710320400, "symbol": ["IBM"]}, 7]', "Item 1, symbol: Give text"),
        ('{"time": 1}', "JSON list"),
        ("[" * 100_000, "JSON cannot be read"),
    ):
        response = upload(owner, "/api/news-files", content)
        assert response.status_code == 400, content
        assert cause in response.json()["file"][0]
    assert "timezone" in upload(owner, "/api/news-files", head, timezone="Mars").json()
    assert owner.get("/api/news-files")["results"] == []


def test_digests_are_cached_by_content_and_model_and_never_know_later_news(owner, finnhub):
    finnhub.publish("2024-03-13 13:00", "Later")
    finnhub.publish("2024-03-13 15:00", "Latest")
    calls = []

    def digest(articles):
        assert not connection.in_atomic_block
        calls.append([each["headline"] for each in articles])
        return [(f"Read with {calls[-1]}", -0.5) for _ in articles]

    def read(hours, model="small"):
        return context(owner, NOON + timedelta(hours=hours), digest=digest, digest_model=model)

    first = read(2)
    read(4)
    assert read(0)["news"]["items"][0]["digest"] == {
        "summary": "Read with ['Earlier']",
        "sentiment": -0.5,
    }
    assert read(2) == first
    read(0, "large")
    assert calls == [["Later", "Earlier"], ["Latest"], ["Earlier"], ["Earlier"]]


def test_a_failing_digest_stops_nothing_and_is_tried_again_later(owner, finnhub, clock):
    def news(digest):
        return context(owner, digest=digest, digest_model="small")["news"]

    def sound(articles):
        return [("Fine", 1)]

    for broken in (lambda _: 1 / 0, lambda _: [], lambda _: [("x", float("nan"))]):
        for found in (news(broken), news(sound)):
            assert (found["status"], found["digests"]["status"]) == ("available", "unavailable")
            assert found["items"][0]["digest"] is None
        clock.shift(61)
    assert news(sound)["digests"]["status"] == "available"


def test_the_command_prints_a_snapshot_of_the_chosen_workspace(owner, finnhub, request):
    def run(*arguments):
        call_command("context", *arguments, stdout=(output := io.StringIO()))
        return output.getvalue()

    assert "2024-03-12 09:00  Earlier (Wire)" in run("ibm", "2024-03-12")
    assert "US CPI: high impact, upcoming, estimate 3%\n" in run("IBM", "2024-03-11")
    for date, cause in (("soon", "is not a time"), ("2025-01-01", "in the future")):
        with pytest.raises(CommandError, match=cause):
            run("IBM", date)
    request.getfixturevalue("outsider")
    with pytest.raises(CommandError, match=f"(?s)--workspace.*{owner.workspace_id}"):
        run("IBM", "2024-03-12")
    printed = run("IBM", NOON.isoformat(), "--json", f"--workspace={owner.workspace_id}")
    assert json.loads(printed) == context(owner)
