"""Paper decisions become memories."""

from datetime import UTC, datetime
from decimal import Decimal

from django.db import connection
from django.test.utils import CaptureQueriesContext

from agents.memories import sweep as sweeping
from agents.memories.sweep import recall_for_agent
from agents.memories.tasks import remember
from brokers.core.intents import Intent
from memory import tasks
from memory.recall import FALLBACK
from memory.store import add_lesson
from risk.admission import propose
from tests.prices import bars
from tests.trading import Trader


def day(number):
    return datetime(2024, 1, 1 + number, tzinfo=UTC)


def remembered(trader, *fields):
    """Oldest first."""
    remember()
    rows = trader.person.get(f"{trader.path}/memory")["results"][::-1]
    return [tuple(row[field] for field in fields) for row in rows]


def results(trader):
    return [
        (pnl and Decimal(pnl), time and datetime.fromisoformat(time))
        for pnl, time in remembered(trader, "pnl", "outcome_time")
    ]


def test_an_entry_gets_its_whole_result_once_the_position_is_closed(owner):
    buy = {"action": "buy", "quantity": 10, "reason": "Oversold", "stop_loss": 50}
    half = {"action": "sell", "fraction": 0.5}
    series = bars((125, 125, 100, 100), 100, 110, 96, 96, 96)
    trader = Trader(owner, buy, half, "sell", series=series, sizing="signal").start(3)
    # Five sold at 110, and five still held.
    assert results(trader) == [(None, None), (50, day(2)), (None, None)]
    trader.play()
    assert results(trader) == [(30, day(3)), (50, day(2)), (-20, day(3))]
    assert remembered(trader, "text", "outcome")[0] == (
        "Buy X: Oversold. Stop at 50. The bar fell 20.00%, closing at 100.",
        "Closed with a profit of 30.00 (3.00%) after fees. Exit: signal.",
    )
    earlier = recall_for_agent(owner.workspace_id, trader.id, "", day(2))
    assert [each.outcome and each.outcome.pnl for each in earlier.recent] == [None, 50, None]


def test_two_positions_that_open_on_one_bar_keep_their_own_results(owner):
    trader = Trader(owner, series=bars(100, 90, 90), autonomy="approval", sizing="signal").start(1)
    for seq, action in enumerate(["buy", "sell", "buy"], 1):
        propose(trader.book, "X", Intent(action, Decimal(10), stop_loss=Decimal(95)))
        trader.do(f"decisions/{seq}/approve")
    trader.play()
    assert results(trader) == [(0, day(0)), (0, day(0)), (-100, day(1))]
    assert (
        "loss of 100.00 (10.00%) after fees. Exit: stop_loss" in remembered(trader, "outcome")[2][0]
    )


def test_a_refusal_is_known_at_once_and_a_rejection_when_it_is_made(owner):
    signals = [{"action": "buy", "quantity": quantity} for quantity in (50, 1)]
    limits = {"max_position_size": 1_000}
    trader = Trader(owner, *signals, autonomy="approval", limits=limits, sizing="signal").start(4)
    assert results(trader) == [(None, day(0)), (None, None)]
    trader.do("decisions/2/reject")
    assert results(trader) == [(None, day(0)), (None, day(3))]
    (refused,), (rejected,) = remembered(trader, "outcome")
    assert refused.startswith("The gate refused it: max_position_size")
    assert rejected == "It was not approved: Rejected by a person."


def test_a_given_situation_is_used_and_recall_needs_no_sweep(owner, monkeypatch):
    monkeypatch.setattr(sweeping, "BATCH", 2)
    trader = Trader(owner, autonomy="advisory").start(1)
    for text in ("Calm", "Stormy", "x" * 30_000):
        evidence = [{"id": "close", "value": 1}, {"id": "situation", "text": text}]
        propose(trader.book, "X", Intent("buy", reason="Why not"), evidence=evidence)
    found = recall_for_agent(owner.workspace_id, trader.id, "", day(0))
    assert [(each.text, each.reasoning) for each in found.recent] == [
        (text, "Why not") for text in ("x" * 20_000, "Stormy", "Calm")
    ]


def test_a_backlog_takes_several_sweeps_and_then_a_sweep_reads_only_the_ledger(owner, monkeypatch):
    monkeypatch.setattr(sweeping, "BATCH", 2)
    trader = Trader(owner, "buy", "buy", "buy", autonomy="approval").start(3)
    assert [len(remembered(trader, "key")) for _ in range(2)] == [2, 3]
    trader.play(2)
    with CaptureQueriesContext(connection) as queries:
        sweeping.sweep()
    (only,) = (each["sql"] for each in queries if " FROM " in each["sql"])
    assert "risk_ledgerentry" in only


def test_a_deleted_agent_is_forgotten(owner, database):
    gone, kept = (Trader(owner, "buy", autonomy="advisory").start(1) for _ in range(2))
    assert len(remembered(gone, "key")) == 1
    gone.do("stop")
    assert owner.api.delete(gone.path).status_code == 204
    remember()
    assert database.execute("SELECT owner FROM memory_memory").fetchall() == [(kept.id,)]


def reasoned(owner):
    reasons = ("Panic selling looks overdone", "Earnings beat the forecasts")
    signals = [{"action": "buy", "reason": reason} for reason in reasons]
    trader = Trader(owner, *signals, autonomy="advisory").start(2)
    remember()
    return trader


def test_the_tab_and_the_route_search_by_meaning(owner):
    trader = reasoned(owner)
    tab, route = f"/agent-studio/{trader.id}/memory", f"{trader.path}/memory"
    assert "listed last: 2" in owner.get(f"{route}?q=crash")["notice"]
    tasks.embed()
    found = owner.get(f"{route}?q=fear+in+a+crash&limit=1")
    assert (found["by_meaning"], found["notice"], bool(found["next"])) == (True, "", True)
    assert "Panic" in found["results"][0]["text"]
    page = owner.web.get(f"{tab}?q=fear+in+a+crash").text
    assert page.index("Panic") < page.index("Earnings")
    add_lesson(owner.workspace_id, trader.id, "one", "Be <b>patient</b>", day(0))
    page = owner.web.get(tab).text
    assert page.index("Earnings") < page.index("Panic") < page.index("Be &lt;b&gt;patient")
    for bad in ("%00", "a" * 1_001):
        assert list(owner.api.get(f"{route}?q={bad}").json()) == ["q"]
        assert owner.web.get(f"{tab}?q={bad}").status_code == 400


def test_the_tab_and_the_route_say_when_the_model_is_missing(owner, no_model):
    trader = reasoned(owner)
    found = owner.get(f"{trader.path}/memory?q=crash")
    assert (found["by_meaning"], found["notice"]) == (False, FALLBACK)
    assert "Earnings" in found["results"][0]["text"]
    for query in ("", "?q=crash"):
        assert FALLBACK in owner.web.get(f"/agent-studio/{trader.id}/memory{query}").text
