import json
from datetime import datetime
from types import SimpleNamespace
from uuid import UUID

import pytest
from django.utils import timezone

from agents.models import Agent, Run
from agents.reports import finishing, replays, timetable
from agents.reports.tools import MOST_AN_HOUR
from agents.tools.calls import Toolbox
from agents.tools.catalogue import tools_for
from agents.tools.tool import ToolContext
from agents.tools.transcript import Call
from market.core.series import Series
from market.feeds.calendars import Calendar, ExchangeCalendar, WeeklyCalendar
from tests.channels import told
from tests.feeds import FeedTrader, scripted
from tests.market.outside import KEY, Finnhub
from tests.model_server import SERVER_ERROR
from tests.personas import PersonaTrader
from tests.prices import START, bars
from tests.trading import Trader, open_account


def reports(person, kind=""):
    """Oldest first."""
    listed = person.get(f"/api/reports{kind and f'?kind={kind}'}")["results"][::-1]
    return [person.get(f"/api/reports/{each['id']}") for each in listed]


def finished(person, report):
    finishing.finish(person.workspace_id, UUID(report["id"]))
    return person.get(f"/api/reports/{report['id']}")


def three_a_day(*prices):
    series = bars(*prices)
    return Series("X", START + (series.time - START) // 3, *series.columns[1:])


def test_each_day_of_a_replay_is_reported_without_a_model(owner):
    series = three_a_day(100, 100, 110, 120, 120, 120, 120)
    account = open_account(owner, series, fee=0.01)
    signals = ({"action": "buy", "quantity": 10}, None, {"action": "sell", "fraction": 0.5})
    goals = [{"metric": "open_positions", "at_most": 0}]
    trader = Trader(owner, *signals, account=account, sizing="signal", goals=goals).start(2)
    assert reports(owner) == []
    trader.play(5)
    first, second, third = reports(owner, "end_of_day")
    assert [each["day"] for each in reports(owner, "briefing")] == ["2024-01-02", "2024-01-03"]
    assert (first["day"], first["status"]) == ("2024-01-01", "ready")

    # 10 are bought at 100 for a fee of 10, and end the day at 110.
    day = first["figures"]
    assert (day["pnl"], day["fees"], day["fills"], day["trades"]) == ("90", "10", 1, [])
    assert [(each["quantity"], each["unrealised"]) for each in day["positions"]] == [("10", "100")]
    assert day["decisions"] == {"cleared": 2}
    assert day["books"][0]["goals"][0]["state"] == "breached"
    # All 10 gain 10 more, and 5 are sold at 120 for a fee of 6. Those made 100, less 5 and 6.
    day = second["figures"]
    assert (day["pnl"], day["realised"], day["fees"], day["decisions"]) == ("94", "89", "6", {})
    assert (day["since"], day["data"][0]["bars"]) == (first["as_of"], 3)
    assert (day["books"][0]["total_pnl"], day["trades"][0]["exit_price"]) == ("184", "120")
    assert (third["figures"]["pnl"], third["figures"]["data"][0]["bars"]) == ("0", 1)

    assert told(owner, "?kind=report")[0]["body"].startswith("P&L +90.00.")
    assert told(owner, "?kind=report")[0]["url"].endswith(f"/reports/{first['id']}")
    assert "89.00" in owner.web.get(f"/reports/{second['id']}").text


def test_a_fast_replay_reports_several_days_at_once_and_loses_none(owner):
    series = three_a_day(*range(100, 130))
    trader = Trader(owner, {"action": "buy", "quantity": 1}, series=series, sizing="signal")
    owner.patch(f"{trader.account_path}/report-schedule", {"briefing": False})
    trader.start().play_to_the_end()
    # Bought at 101. The first day ends at 102, and the last at 129.
    found = [(each["day"], each["figures"]["pnl"]) for each in reports(owner)]
    assert found == [("2024-01-01", "1"), ("2024-01-10", "27")]


def test_a_report_that_fails_stops_no_replay(owner, monkeypatch):
    monkeypatch.setattr(replays, "make_report", None)
    assert Trader(owner, "buy", "sell").start(4).list("trades", "pnl") == [0]
    assert reports(owner) == []


FOREX = WeeklyCalendar(((22 * 3_600, (5 * 24 + 22) * 3_600),), "UTC")


@pytest.mark.parametrize(
    ("calendar", "moment", "expected"),
    [
        ("XNYS", "2026-03-04 13:59", []),
        ("XNYS", "2026-03-04 14:00", ["briefing 04"]),
        ("XNYS", "2026-03-04 14:30", []),
        ("XNYS", "2026-03-04 21:04", []),
        ("XNYS", "2026-03-05 08:00", ["end_of_day 04"]),
        ("XNYS", "2026-03-09 13:00", ["briefing 09"]),  # New York's clocks have gone forward.
        ("XNYS", "2026-11-26 21:05", []),  # Thanksgiving.
        ("XNYS", "2026-11-27 18:05", ["end_of_day 27"]),  # The day after closes at one.
        (Calendar(), "2026-03-08 00:05", ["end_of_day 07", "briefing 08"]),
        (FOREX, "2026-03-07 00:05", ["end_of_day 06"]),  # A Saturday.
    ],
)
def test_what_is_due(calendar, moment, expected):
    calendar = ExchangeCalendar(calendar) if isinstance(calendar, str) else calendar
    due = timetable.due_at(calendar, datetime.fromisoformat(f"{moment}Z"))
    assert [f"{each.kind} {each.day:%d}" for each in due] == expected


def test_an_account_on_a_feed_is_reported_once_a_day_while_in_use(owner, exchange, clock):
    def sweep_at(moment):
        trader.at(moment)
        for ids in timetable.accounts_in_use() * 2:
            timetable.make_due_reports(*ids)
        return sorted((each["kind"], each["day"]) for each in reports(owner))

    clock.move_to(datetime.fromisoformat("2026-03-04T23:55:02Z"))
    exchange.minutes["BTC"] = scripted(100, 100, 100, 110, start=timezone.now())
    trader = FeedTrader(owner, clock, "buy", None, "sell").start(4)
    assert sweep_at("2026-03-05T00:04:02Z") == []
    trader.do("stop")
    with owner.scope():
        Run.objects.update(ended_at=timezone.now())  # The database's clock is not the test's.
    assert sweep_at("2026-03-05T00:05:02Z") == [("end_of_day", "2026-03-04")]
    [report] = reports(owner)
    assert (report["figures"]["pnl"], report["figures"]["trade_count"]) == ("950", 1)
    clock.shift(2 * 86_400)
    assert timetable.accounts_in_use() == []


def test_a_briefing_has_the_nights_news_the_days_events_and_commentary(owner, model, settings):
    finnhub = Finnhub()
    settings.FINNHUB_URL, settings.FINNHUB_API_KEY = finnhub.url, KEY
    for time, headline in [("2023-12-30", "Old"), ("2024-01-01", "<b>Up"), ("2024-01-02", "Later")]:
        finnhub.publish(f"{time} 22:00", headline, "X")
    finnhub.schedule("2024-01-02 13:30:00", "CPI")
    finnhub.schedule("2024-01-04 13:30:00", "Jobs")
    trader = Trader(owner)
    owner.patch(f"{trader.account_path}/report-schedule", {"commentary": True, "end_of_day": False})
    trader.start(2)
    first, hurried = reports(owner)
    assert (first["status"], hurried["status"]) == ("preparing", "ready")
    assert "too fast" in hurried["notes"][0]
    assert owner.post(f"/api/reports/{first['id']}/commentary").status_code == 409

    model.script = lambda *_: {"text": "<i>Quiet."}
    first = finished(owner, first)
    assert [each["headline"] for each in first["news"]] == ["<b>Up"]
    assert [(each["event"], each["actual"]) for each in first["events"]] == [("CPI", None)]
    assert (first["text"], first["notes"], first["status"]) == ("<i>Quiet.", [], "ready")
    assert "Later" not in model.requests[-1].prompt
    shown = owner.web.get(f"/reports/{first['id']}").text
    assert ("&lt;b&gt;Up" in shown, "&lt;i&gt;Quiet." in shown) == (True, True)

    model.script = lambda *_: SERVER_ERROR
    failed = finished(owner, owner.create(f"/api/reports/{hurried['id']}/commentary"))
    finnhub.close()
    assert (failed["status"], failed["text"]) == ("ready", "")
    assert failed["notes"][-1].startswith("No commentary: ")
    assert failed["figures"] == hurried["figures"]
    assert len(told(owner, "?kind=report")) == 2


def test_one_that_is_asked_for_moves_no_period_and_counts_model_use(owner, model):
    trader = PersonaTrader(owner, series=three_a_day(*[100] * 6), decide_every=1).start(2)
    body = {"account": trader.account["id"], "kind": "end_of_day"}
    asked, before = owner.create("/api/reports", body), len(model.requests)
    assert (asked["day"], asked["figures"]["models"]["tokens"]) == (None, before * 1_100)
    trader.play()
    scheduled = reports(owner, "end_of_day")[-1]["figures"]
    assert (scheduled["since"], scheduled["models"]["requests"]) == (None, len(model.requests))
    assert "kind" in owner.post("/api/reports", body | {"kind": "agent"}).json()
    refused = owner.web.post(f"{trader.account_path[4:]}/reports", {"kind": "x"}, follow=True)
    assert "Choose one of" in refused.text


def test_an_agents_tools_notify_and_report(owner):
    trader = Trader(owner, series=three_a_day(*[100] * 6)).start(1)
    with owner.scope():
        agent = Agent.objects.get()

    def use(tool, title="Dip", **fields):
        context = ToolContext(owner.actor, agent, SimpleNamespace(), timezone.now(), **fields)
        call = Call(tool, json.dumps({"title": title, "text": "It fell."}))
        Toolbox(context, tools_for(context)).carry_out(call, 1)
        return call.outcome, len(context.withheld)

    for tool in ("notify", "report"):
        assert use(tool, dry_run=True) == ("done", 1)
        assert use(tool, "Two\nlines") == ("invalid", 0)
    assert told(owner) == reports(owner) == []
    for tool in ("notify", "report"):
        outcomes = [use(tool, book=trader.book if n else None)[0] for n in range(MOST_AN_HOUR + 1)]
        assert outcomes == ["done"] * MOST_AN_HOUR + ["refused"]
    assert {(each["title"], each["body"]) for each in told(owner)} == {("Buyer: Dip", "It fell.")}
    plain, with_figures, *_ = reports(owner)
    assert (plain["figures"], with_figures["figures"]["pnl"]) == (None, "0")
    assert "It fell." in owner.web.get(f"/reports/{plain['id']}").text
