from datetime import date, timedelta
from uuid import UUID

import numpy as np
import pandas as pd
import pytest
import time_machine
from django.db import connection
from django.utils import timezone

from market.core.series import Series
from market.core.times import from_datetime
from market.feeds.sources import SOURCES, FeedError, Throttled
from market.samples import SAMPLES
from market.screening import work
from market.screening.measures import NoData, measure
from tests.market.outside import run_screen, upload

# A symbol's last close, its growth a day, and its daily volume.
LISTED = {
    "IBM": (100, 0, 1_000),
    "UP": (50, 0.01, 4_000),
    "DOWN": (20, -0.01, 3_000),
    "PENNY": (2, 0.02, 10),
    "BRK-B": (400, 0.001, 100),
}


class Yahoo:
    """Synthetic prices, with an absurd bar on the day after those that were asked for."""

    def __init__(self):
        self.asked, self.failure = [], None

    def fetch(self, symbol, interval, start, end):
        assert not connection.in_atomic_block
        self.asked.append(symbol)
        if self.failure or symbol not in LISTED:
            raise self.failure or FeedError(f"Yahoo does not know {symbol}")
        price, growth, volume = LISTED[symbol]
        days = [*pd.bdate_range(start, end - timedelta(days=1)), end]
        close = np.append(price * (1 + growth) ** np.arange(2.0 - len(days), 1), 1e6)
        times = np.array([from_datetime(day) for day in days])
        return Series(symbol, times, close, close, close, close, np.full(len(days), volume))


@pytest.fixture(autouse=True)
def yahoo(monkeypatch):
    monkeypatch.setitem(SOURCES, "yahoo", fake := Yahoo())
    return fake


@pytest.mark.parametrize(
    ("key", "interval", "days_a_year"), [("ibm", "1d", 252), ("btc-usd", "1h", 365)]
)
def test_the_measures_equal_those_of_pandas(key, interval, days_a_year):
    series = SAMPLES[key].load()
    bars = pd.DataFrame(
        {"close": series.close, "traded": series.close * series.volume},
        pd.to_datetime(series.time, unit="us"),
    )
    as_of = bars.index[2_000].date()
    daily = bars[: str(as_of)].resample("D").agg({"close": "last", "traded": "sum"}).dropna()
    assert measure(series, interval, as_of, 60) == pytest.approx(
        {
            "price": daily.close.iloc[-1],
            "liquidity": daily.traded.tail(60).mean(),
            "volatility_pct": np.log(daily.close).diff().tail(60).std() * days_a_year**0.5 * 100,
            "trend_pct": daily.close.pct_change(60).iloc[-1] * 100,
        }
    )


def test_a_bar_that_runs_past_the_days_end_does_not_count():
    ibm = SAMPLES["ibm"].load()
    from_three_pm = Series("IBM", ibm.time + 15 * 3_600 * 10**6, *ibm.columns[1:])
    assert measure(from_three_pm, "1d", date(2012, 6, 7), 60) == measure(
        ibm, "1d", date(2012, 6, 6), 60
    )
    for interval, as_of, cause in (
        ("1d", date(2020, 1, 1), "last bar"),
        ("1d", date(1990, 1, 1), "no bars"),
        ("1d", date(2000, 3, 3), "3 of the 61"),
        ("1w", date(2012, 6, 6), "daily or shorter"),
    ):
        with pytest.raises(NoData, match=cause):
            measure(ibm, interval, as_of, 60)


def test_a_list_is_ranked_and_capped_and_every_symbol_has_its_reason(owner, monkeypatch):
    monkeypatch.setattr(work, "STRETCH_SECONDS", 0)
    screen = run_screen(
        owner,
        universe="list",
        symbols=["ibm, gone up", "DOWN", "PENNY", "BRK.B", "UP"],
        as_of="2024-03-13",
        min_price=5,
        min_trend_pct=0,
        lookback=10,
        rank_by="strongest_trend",
        pool_size=2,
    )
    assert screen["pool"] == ["UP", "BRK.B"]
    assert screen["rows"]["UP"]["trend_pct"] == pytest.approx(100 * (1.01**10 - 1))
    assert {name: (row["outcome"], row["reason"]) for name, row in screen["rows"].items()} == {
        "UP": ("selected", ""),
        "BRK.B": ("selected", ""),
        "IBM": ("dropped", "It passed, but ranks 3 for a pool of 2."),
        "PENNY": ("dropped", "Price 2 is below 5."),
        "DOWN": ("dropped", "Trend -9.5618% is below 0%."),
        "GONE": ("no_data", "No dataset covers the date, and Yahoo does not know GONE."),
    }
    page = owner.web.get(f"/screening/{screen['id']}").text
    for text in (
        '/agent-studio/new/persona?symbols=UP,BRK.B"',
        "Survivorship",
        "personal use",
        "1 of 6",
    ):
        assert text in page


def test_datasets_are_used_before_yahoo_and_synthetic_ones_say_so(owner, yahoo):
    listed = run_screen(owner, universe="list", symbols=["IBM", "UP"], as_of="2012-06-06")
    assert listed["rows"]["IBM"]["prices_from"] == "IBM daily"
    last_day = owner.get("/api/datasets")["results"][-1]["last_time"][:10]
    own = run_screen(owner, universe="datasets", as_of=last_day)
    assert own["pool"] == ["BTC-USD"]
    assert "The prices of BTC-USD are synthetic." in own["warnings"]
    assert "Its last bar is of 2013" in own["rows"]["IBM"]["reason"]
    assert yahoo.asked == ["UP"]


def test_an_index_gives_the_members_of_the_day(owner):
    def screened(text, as_of):
        index = upload(owner, "/api/indexes", text).json()["id"]
        screen = run_screen(owner, universe="index", index=index, as_of=as_of)
        assert owner.api.delete(f"/api/indexes/{index}").status_code == 204
        return screen["pool"], any("Survivorship" in each for each in screen["warnings"])

    dated = "symbol,from,to\nIBM,2020-01-01,\nDOWN,2020-01-01,2024-03-12\nUP,2024-03-13,\n"
    assert screened(dated, "2024-03-12") == (["IBM", "DOWN"], False)
    assert screened(dated, "2024-03-13") == (["UP", "IBM"], False)
    assert screened("symbol,from\nIBM,2020-01-01", "2024-03-13") == (["IBM"], True)
    refusal = upload(owner, "/api/indexes", dated + "X,2024-01-02,2023-01-02").json()
    assert refusal == {"file": ["Line 5, to: 2023-01-02 is before 2024-01-02."]}


def test_an_outage_at_yahoo_is_not_waited_for_on_every_symbol(owner, yahoo):
    for yahoo.failure, asked in ((FeedError("x"), ["AAPL", "IBM"]), (Throttled("x"), ["AAPL"])):
        yahoo.asked.clear()
        screen = run_screen(owner)
        assert (screen["status"], screen["pool"], yahoo.asked) == ("done", [], asked)
        assert "try again later" in screen["warnings"][-1]


def test_bad_requests_name_their_field_and_none_asks_yahoo(owner, yahoo):
    for field, body in (
        ("as_of", {"as_of": str(timezone.now().date())}),
        ("symbols", {"universe": "list", "symbols": [","]}),
        ("symbols", {"symbols": ["IBM"]}),
        ("symbols", {"universe": "list", "symbols": [f"S{n}" for n in range(1_001)]}),
        ("index", {"universe": "index"}),
        ("max_price", {"min_price": 10, "max_price": 5}),
        ("min_price", {"min_price": "nan"}),
        ("pool_size", {"pool_size": 51}),
    ):
        assert list(owner.post("/api/screens", body).json()) == [field]
    assert [owner.post("/api/screens").status_code for _ in range(4)] == [201, 201, 201, 409]
    assert yahoo.asked == []


def test_a_screen_resumes_after_its_worker_dies_but_not_for_ever(owner, yahoo, monkeypatch):
    woken = []
    monkeypatch.setattr(work, "STRETCH_SECONDS", 0)
    monkeypatch.setattr(work, "enqueue", lambda task, *ids: woken.append(ids))
    form = {"universe": "list", "symbols": "UP DOWN IBM", "as_of": "2024-03-13"}
    form |= {"lookback": 60, "pool_size": 5, "rank_by": "most_liquid"}
    path = owner.web.post("/screening/new", form)["Location"]
    ids = (owner.workspace_id, UUID(path.rpartition("/")[2]))

    def die():
        yahoo.failure = SystemExit()
        with pytest.raises(SystemExit):
            work.advance(*ids)
        yahoo.failure = None

    work.advance(*ids)
    die()
    woken.clear()
    work.sweep()
    assert woken == []
    with time_machine.travel(timezone.now() + 2 * work.SILENCE):
        work.sweep()
    assert woken == [ids]
    work.advance(*ids)
    assert yahoo.asked == ["UP", "DOWN", "DOWN"]
    assert "Examined 2 of 3" in owner.web.get(path).text

    for _ in range(work.MOST_ATTEMPTS):
        die()
    work.advance(*ids)
    assert "stopped several times" in owner.web.get(path).text
