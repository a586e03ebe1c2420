import pkgutil
from datetime import UTC, datetime, timedelta
from uuid import UUID

import numpy as np
import pytest
import yfinance
from django.utils import timezone

from market.core.times import iso_time
from market.downloads import pages, work
from market.downloads.models import UNFINISHED, Download, DownloadPage
from market.models import Dataset
from tests.brokers.desks import STAND_INS
from tests.feeds import NOON, minute_of
from tests.linked import link, standing_in

MIDNIGHT = NOON.replace(hour=0)
WEEK = {"2026-02-23": 100, "2026-02-24": 105, "2026-02-25": 110, "2026-02-26": 108}
WEEK |= {"2026-02-27": 112, "2026-03-02": 114, "2026-03-03": 116}


def rising(minute):
    """1000 at today's first minute, and a tenth more for each."""
    return ((10_000 + minute - minute_of(MIDNIGHT)) / 10,) * 4


class Desk:
    """A person, and the workers' part."""

    def __init__(self, person, clock):
        self.person, self.clock = person, clock

    def start(self, source="binance", symbol="BTC/USDT", start="2026-03-03", **more):
        body = {"source": source, "symbol": symbol, "start": start, **more}
        return self.person.create("/api/downloads", body)

    def step(self, download, times=1):
        for _ in range(times):
            with self.person.scope():
                row = Download.objects.get(pk=download["id"])
            self.clock.move_to(max(row.due_at, timezone.now()))
            work.advance(row.workspace_id, row.id, row.task)
        return self.person.get(f"/api/downloads/{download['id']}")

    def finish(self, download):
        for _ in range(20):
            if (download := self.step(download))["status"] not in UNFINISHED:
                return download
        raise AssertionError(download)

    def download(self, *arguments, **fields):
        return self.finish(self.start(*arguments, **fields))

    def start_update(self, done, **body):
        return self.person.create(f"/api/datasets/{done['dataset']}/update", body)

    def update(self, done, **body):
        return self.finish(self.start_update(done, **body))

    def bars(self, done):
        assert done["status"] == "done", done["error"]
        with self.person.scope():
            return Dataset.objects.get(pk=done["dataset"]).load()

    def own_datasets(self):
        return [d["id"] for d in self.person.get("/api/datasets")["results"] if not d["sample"]]

    def at(self, moment):
        self.clock.move_to(datetime.fromisoformat(moment))


@pytest.fixture
def desk(owner, clock):
    return Desk(owner, clock)


def assert_rises_from_yesterday(series, minutes):
    first = minute_of(MIDNIGHT) - 1_440
    assert (series.time // 60_000_000).tolist() == list(range(first, first + minutes))
    assert series.close.tolist() == [(8_560 + n) / 10 for n in range(minutes)]


def test_an_update_fetches_only_what_is_new_and_stores_only_closed_bars(desk, exchange):
    exchange.minutes["BTC"] = rising
    first = desk.download(symbol="btc/usdt", interval="1m")
    assert_rises_from_yesterday(desk.bars(first), 36 * 60)  # Noon's own is still forming.
    assert (first["name"], first["warnings"]) == ("BTC/USDT 1m from Binance", [])

    same = desk.update(first)
    assert same["dataset"] == first["dataset"]
    assert "no closed bar after that of 2026-03-04 11:59 UTC" in same["notes"][0]

    desk.at("2026-03-04T12:10:30Z")
    exchange.requests.clear()
    queued = desk.start_update(first)
    assert desk.person.post(f"/api/datasets/{first['dataset']}/update").status_code == 409
    second = desk.finish(queued)
    assert_rises_from_yesterday(desk.bars(second), 36 * 60 + 10)
    earliest = min(int(each["startTime"]) for each in exchange.requests)
    assert datetime.fromtimestamp(earliest / 1000, UTC) == NOON - timedelta(minutes=5)
    assert desk.own_datasets() == [second["dataset"]]

    desk.at("2026-03-04T12:12:30Z")
    desk.update(first)  # Naming an earlier version still follows the latest.
    versions = desk.person.get(f"/api/datasets/{first['dataset']}/versions")["results"]
    assert [(v["version"], v["bars"]) for v in versions] == [(3, 2172), (2, 2170), (1, 2160)]


def test_a_late_listing_a_gap_and_a_last_day_are_followed_and_reported(desk, exchange):
    def listed(minute):
        hour = (minute - minute_of(MIDNIGHT)) // 60 + 72
        return (50,) * 4 if 2 <= hour < 10 or hour >= 13 else None

    exchange.minutes["BTC"] = listed
    done = desk.download(start="2026-03-01", end="2026-03-01", interval="1h")
    hours = [iso_time(time)[8:13] for time in desk.bars(done).time.tolist()]
    assert hours == [f"01T{hour:02}" for hour in (*range(2, 10), *range(13, 24))]
    late, gap = done["warnings"]
    assert "reached back only to 2026-03-01 02:00 UTC" in late
    assert "1 gap. The longest is between 2026-03-01 09:00 UTC and 2026-03-01 13:00" in gap


def test_a_split_is_never_joined_on_and_an_old_backtest_stays_as_it_was(desk, yahoo, owner):
    yahoo.prices = WEEK | {"2026-03-04": 118}
    desk.at("2026-03-04T18:00:00Z")
    first = desk.download("yahoo", "ibm", "2026-02-23")
    assert desk.bars(first).close.tolist() == list(WEEK.values())  # Today's session is open.
    agent = owner.agent()
    old = owner.backtest(agent, {"id": first["dataset"]})
    path = f"/api/backtests/{old['id']}"
    chart = owner.get(f"{path}/chart")
    assert old["final_state"] == {"alive": True}
    session = owner.web.session
    session[f"backtest-form-{agent['id']}"] = {"over": {}, "typed": {"dataset": first["dataset"]}}
    session.save()

    yahoo.prices = {day: price / 2 for day, price in yahoo.prices.items()}
    desk.at("2026-03-04T22:00:00Z")
    refused = desk.update(first)
    assert (refused["status"], refused["history_differs"]) == ("failed", True)
    assert "the close of 2026-02-25 was 110 and is now 55" in refused["error"]
    assert desk.own_datasets() == [first["dataset"]]
    assert "Download afresh" in owner.web.get("/datasets").text

    fresh = desk.update(first, afresh=True)
    assert desk.bars(fresh).close.tolist() == list(yahoo.prices.values())
    assert (owner.get(path), owner.get(f"{path}/chart")) == (old, chart)
    assert "IBM 1d from Yahoo (v1)" in owner.web.get(f"/backtests/{old['id']}").text
    again = owner.work_on(owner.create(f"{path}/repeat"))
    for name in ("dataset", "dataset_sha256", "output", "metrics"):
        assert again[name] == old[name]
    assert owner.api.delete(f"/api/datasets/{first['dataset']}").status_code == 409
    assert f'"{fresh["dataset"]}" selected' in owner.web.get(f"/agent-studio/{agent['id']}").text


def test_a_split_that_the_source_applies_late_is_warned_of_and_then_refused(desk, yahoo):
    yahoo.prices = dict(WEEK)
    first = desk.download("yahoo", "IBM", "2026-02-23")
    after = {"2026-03-04": 58, "2026-03-05": 59, "2026-03-06": 60, "2026-03-09": 61}
    yahoo.prices |= after
    desk.at("2026-03-09T22:00:00Z")
    [warning] = desk.update(first)["warnings"]
    assert "like a split in 1 of the bars, first on 2026-03-04, from 116 to 58" in warning
    yahoo.prices = {day: price / 2 for day, price in WEEK.items()} | after
    assert "2026-03-03 was 116 and is now 58" in desk.update(first)["error"]


def test_a_split_between_two_requests_is_caught_and_a_small_revision_is_noted(desk, yahoo):
    yahoo.prices = dict(WEEK)
    first = desk.download("yahoo", "IBM", "2026-02-23")
    yahoo.prices |= {"2026-03-03": 116.01, "2026-03-04": 118}
    desk.at("2026-03-04T22:00:00Z")
    revised = desk.update(first)
    assert desk.bars(revised).close.tolist()[-2:] == [116, 118]
    assert "revised the bar of 2026-03-03" in revised["notes"][0]

    yahoo.prices["2026-03-05"] = 120
    desk.at("2026-03-05T22:00:00Z")
    update = desk.step(desk.start_update(first))
    minutes = desk.step(desk.start("yahoo", "IBM", "2026-02-23", interval="1m"))
    assert minutes["status"] == "queued"  # It waits for its turn at the source.
    yahoo.prices = {day: price * 0.8 for day, price in yahoo.prices.items()}
    assert desk.finish(update)["history_differs"]

    assert desk.step(minutes)["bars"] == 5 * 390
    yahoo.prices = {day: price * 0.8 for day, price in yahoo.prices.items()}
    assert desk.finish(minutes)["history_differs"]
    assert desk.own_datasets() == [revised["dataset"]]


def test_minutes_that_have_left_yahoos_reach_are_not_taken_on_trust(desk, yahoo):
    yahoo.prices = {"2026-03-03": 100, "2026-05-04": 80}
    first = desk.download("yahoo", "IBM", "2026-01-01", interval="1m")
    assert "only to 2026-03-03 14:30 UTC, not to 2026-01-01" in first["warnings"][0]
    desk.at("2026-05-05T12:00:00Z")
    assert "a split since then cannot be ruled out" in desk.update(first)["error"]


def test_throttling_leaves_no_hole_and_a_failed_download_resumes(desk, yahoo):
    yahoo.prices = dict(WEEK)
    download = desk.step(desk.start("yahoo", "IBM", "2026-02-23", interval="1m"))
    yahoo.error = yfinance.exceptions.YFRateLimitError()
    assert "limiting requests" in desk.step(download)["waiting"]
    assert "It stopped at 2026-03-02, after 1,950 bars" in desk.finish(download)["error"]
    assert desk.own_datasets() == []
    yahoo.error = None
    assert desk.person.web.post(f"/datasets/downloads/{download['id']}/resume").status_code == 302
    closes = desk.bars(desk.finish(download)).close
    assert closes.tolist() == np.repeat(list(WEEK.values()), 390).tolist()


def test_a_download_outlives_a_dead_worker_and_an_overtaken_one(desk, exchange, monkeypatch):
    exchange.minutes["BTC"] = rising
    download, fetch = desk.step(desk.start(interval="1m")), pages.fetch_page
    woken = []
    monkeypatch.setattr(work, "enqueue", lambda task, *ids, **when: woken.append(ids))

    def die(*arguments):
        raise SystemExit

    monkeypatch.setattr(pages, "fetch_page", die)
    with pytest.raises(SystemExit):
        desk.step(download)
    work.sweep()
    assert woken == []  # For all that anyone knows, it is still at work.
    desk.clock.shift(130)
    work.sweep()
    assert woken == [(desk.person.workspace_id, UUID(download["id"]))]

    def dawdle(*arguments):
        monkeypatch.setattr(pages, "fetch_page", fetch)
        desk.step(download)
        return fetch(*arguments)

    monkeypatch.setattr(pages, "fetch_page", dawdle)
    # By now noon's bar, which had begun when it was asked for, has closed.
    assert_rises_from_yesterday(desk.bars(desk.finish(download)), 36 * 60 + 1)

    doomed = desk.start()
    monkeypatch.setattr(pages, "fetch_page", die)
    for _ in range(5):
        with pytest.raises(SystemExit):
            desk.step(doomed)
    assert "interrupted several times" in desk.step(doomed)["error"]


def test_bad_requests_are_refused_with_their_cause(desk, exchange, owner):
    usual = {"source": "binance", "symbol": "BTC/USDT", "start": "2026-03-01"}
    for change, cause in [
        ({"source": "elsewhere"}, "Use one of: binance"),
        ({"symbol": "BTC"}, "such as BTC/USDT"),
        ({"symbol": "BTC/(("}, "such as BTC/USDT"),
        ({"interval": "7m"}, "has these intervals"),
        ({"start": "2026-03-05"}, "to 2026-03-04"),
        ({"end": "2026-02-01"}, "2026-03-01 or a later day"),
        ({"start": "2001-01-01", "interval": "1m"}, "over 10,000,000 bars"),
        ({"name": "x" * 101}, "at most 100"),
    ]:
        response = owner.post("/api/downloads", usual | change)
        assert (response.status_code, cause in response.text) == (400, True), response.text
    assert desk.download(symbol="NO/USDT")["error"] == "Binance has no spot market NO/USDT."
    assert "only one closed 1d bar" in desk.download()["error"]
    assert owner.post(f"/api/datasets/{owner.upload().json()['id']}/update").status_code == 409

    cancelled = desk.step(desk.start(interval="1m"))
    assert owner.api.delete(f"/api/downloads/{cancelled['id']}").status_code == 204
    work.advance(owner.workspace_id, UUID(cancelled["id"]))
    with owner.scope():
        assert not DownloadPage.objects.filter(download=cancelled["id"]).exists()


@pytest.mark.parametrize("broker", ["alpaca", "binance-spot", "ctrader", "ibkr"])
def test_a_linked_account_is_a_source_for_its_workspace_alone(desk, outsider, broker):
    path, options = STAND_INS[broker]
    stand_in = pkgutil.resolve_name(f"tests.brokers.standins.{path}")(**options)
    with standing_in(stand_in, desk.clock):
        account = link(desk.person, stand_in)
        price = float(stand_in.floor.prices[stand_in.symbol])
        asked = {"source": account["id"], "symbol": stand_in.symbol, "start": "2026-03-04"}
        assert outsider.post("/api/downloads", asked).status_code == 400
        queued = desk.start(**asked, interval="5m")
        work.advance(desk.person.workspace_id, UUID(queued["id"]))  # Not the orders worker.
        assert desk.person.get(f"/api/downloads/{queued['id']}")["status"] == "queued"
        first = desk.finish(queued)
        assert iso_time(desk.bars(first).time.item(-1))[11:16] == "14:55"
        desk.at("2026-03-04T15:12:00Z")
        series = desk.bars(desk.update(first))
    assert iso_time(series.time.item(-1))[11:16] == "15:05"
    assert set(np.diff(series.time)) == {300_000_000}
    assert series.close == pytest.approx(price, rel=1e-3)
