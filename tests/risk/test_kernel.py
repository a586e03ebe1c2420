"""The gate, approvals, breakers and halts, with real books and the paper broker."""

from datetime import timedelta

import pytest
from django.utils import timezone

from accounts.models import AuditEntry, User
from brokers.core.intents import Intent
from risk import consent, halts, tasks
from risk.admission import propose
from risk.dispatch import dispatch_paper
from risk.models import Decision, Notice
from tests.prices import bars
from tests.trading import WIDE, Trader, open_account

STOPPED_ENTRY = {"action": "buy", "stop_loss": 90}


@pytest.fixture
def staff(database):
    return User.objects.create_user("staff@example.com", is_staff=True)


def test_an_advisory_agent_places_nothing(owner):
    trader = Trader(owner, "buy", None, "sell", autonomy="advisory", limits={"max_leverage": 0.5})
    trader.start(5)
    assert trader.list("decisions", "verdict", "executed") == [("proposed", False)] * 2
    assert "max_leverage" in trader.list("decisions", "reason")[0]
    assert trader.list("orders") == []


def test_a_breach_is_refused_whole_and_the_agent_is_told(owner):
    trader = Trader(owner, "buy", limits={"max_position_size": 9_499}).start(1)
    ((verdict, reason),) = trader.list("decisions", "verdict", "reason")
    assert (verdict, reason.split()[0], trader.list("orders")) == (
        "refused",
        "max_position_size",
        [],
    )
    with owner.scope():
        assert Notice.objects.get().method == "on_refusal"


def test_full_auto_cannot_be_armed_without_every_limit_and_consent(owner, staff):
    trader = Trader(owner, limits={"max_leverage": None})
    assert "max_leverage" in owner.post(f"{trader.path}/start").json()["detail"]
    owner.patch(trader.path, {"envelope": {"max_leverage": 1}})
    consent.publish_disclaimer(staff, "New words.")
    assert "disclaimer" in owner.post(f"{trader.path}/start").json()["detail"]
    assert (trader.status, owner.get(trader.path)["books"]) == ("ready", [])


def test_a_running_agent_cannot_drop_a_limit_that_full_auto_needs(owner):
    trader = Trader(owner).start()
    assert owner.patch(trader.path, {"envelope": {"max_leverage": None}}).status_code == 409
    assert owner.get(trader.path)["envelope"] == WIDE


def test_a_new_disclaimer_stops_new_risk_until_it_is_accepted(owner, staff):
    trader = Trader(owner, "buy", "sell", "buy", "buy").start(1)
    old = owner.get("/api/disclaimer")["version"]
    consent.publish_disclaimer(staff, "New words.")
    trader.play(2)
    assert owner.post("/api/disclaimer/accept", {"version": old}).status_code == 409
    owner.create("/api/disclaimer/accept", {"version": owner.get("/api/disclaimer")["version"]})
    trader.play()
    assert trader.list("decisions", "verdict") == ["cleared", "cleared", "refused", "cleared"]


def test_an_approval_is_sent_at_the_current_price_and_is_used_once(owner):
    trader = Trader(owner, "buy", series=bars(100, 110, 125, 130), autonomy="approval").start(3)
    assert (trader.list("decisions", "verdict"), trader.list("orders")) == (["pending"], [])

    assert trader.do("decisions/1/approve")["verdict"] == "cleared"
    assert trader.list("fills", "price", "quantity") == [(125, 76)]
    for verb in ("approve", "reject"):
        assert owner.post(f"{trader.path}/decisions/1/{verb}").status_code == 409
    trader.verify()


def test_an_approval_passes_the_envelope_again(owner):
    signal, limits = {"action": "buy", "quantity": 10}, {"max_position_size": 1_100}
    series = bars(100, 120, 120)
    trader = Trader(
        owner, signal, series=series, autonomy="approval", sizing="signal", limits=limits
    )
    assert trader.start(2).do("decisions/1/approve")["verdict"] == "refused"
    assert trader.list("orders") == []


def test_a_pending_decision_is_rejected_expires_or_needs_the_approve_scope(owner):
    trader = Trader(owner, "buy", "buy", autonomy="approval").start(2)
    weak = owner.api_with(["read", "trade"])
    assert weak.post(f"{trader.path}/decisions/1/approve").status_code == 403
    trader.do("decisions/1/reject")
    with owner.scope():
        Decision.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    assert owner.post(f"{trader.path}/decisions/2/approve").status_code == 409
    tasks.sweep()
    assert trader.list("decisions", "verdict") == ["rejected", "expired"]
    trader.verify()


def test_a_loss_streak_trips_the_breaker_until_it_is_reset_whatever_restarts(owner):
    falling = bars(*range(100, 80, -1))
    signals = ("buy", "sell", "buy", "sell", "buy")
    trader = Trader(owner, *signals, series=falling, limits={"max_consecutive_losses": 2}).start(5)
    assert "max_consecutive_losses" in trader.standing["breaker"]
    trader.do("stop")
    trader.start(1)
    assert trader.list("decisions", "verdict")[-2:] == ["halted", "halted"]

    trader.do("reset-breaker")
    trader.play(2)
    assert trader.list("decisions", "verdict")[-1] == "cleared"
    with owner.scope():
        assert AuditEntry.objects.filter(action="breaker.reset", user=owner.user).exists()


def test_an_unrealised_loss_trips_the_breaker_but_stops_and_exits_still_work(owner):
    signals = (
        STOPPED_ENTRY,
        None,
        {"action": "hold", "stop_loss": 80},
        {"action": "sell", "fraction": 0.5},
    )
    series = bars(100, 100, 95, 95, 95, 88, 88)
    trader = Trader(owner, *signals, series=series, limits={"max_daily_loss_pct": 4}).start(6)
    assert "today's loss is 4.75%" in trader.standing["breaker"]
    assert trader.list("decisions", "verdict") == ["cleared", "halted", "cleared"]
    assert trader.list("trades", "quantity", "exit_reason") == [
        (47.5, "signal"),
        (47.5, "stop_loss"),
    ]


@pytest.mark.parametrize("hard", [True, False])
def test_only_a_hard_goal_trips_the_breaker(owner, hard):
    goals = [{"metric": "max_drawdown", "at_most": 0.04, "hard": hard}]
    standing = Trader(owner, "buy", series=bars(100, 100, 95, 95), goals=goals).start(3).standing
    assert (standing["goals"][0]["state"], bool(standing["breaker"])) == ("breached", hard)


@pytest.mark.parametrize("scope", ["account", "workspace"])
def test_a_wider_envelope_binds_its_agents_together(owner, scope):
    shared = open_account(owner)
    first = Trader(owner, "buy", account=shared, capital=4_000)
    second = Trader(owner, "buy", account=shared if scope == "account" else None, capital=4_000)
    path = first.account_path if scope == "account" else "/api/workspace"
    owner.api.put(
        f"{path}/envelope", {"envelope": {"max_open_exposure": 7_000}}, "application/json"
    )
    first.start()
    second.start()
    first.play()
    second.play()
    assert first.list("decisions", "verdict") == ["cleared"]
    assert f"max_open_exposure ({scope})" in second.list("decisions", "reason")[0]


def test_a_kill_cancels_working_entries_and_lasts_until_a_resume(owner):
    trader = Trader(owner, "buy").start(1)
    assert trader.list("orders", "status") == ["working"]
    assert [trader.do("kill")["status"] for _ in range(2)] == ["halted"] * 2
    assert trader.list("orders", "status") == ["cancelled"]
    assert owner.post(f"{trader.path}/start").status_code == 409
    assert owner.patch(trader.path, {"code": "edited = 1"}).json()["status"] == "halted"

    assert trader.do("resume")["status"] == "stopped"
    with owner.scope():
        assert AuditEntry.objects.filter(action__in=["kill", "resume"]).count() == 2
    trader.verify()


def test_a_kill_voids_what_is_queued_or_pending(owner):
    queued, waiting = Trader(owner).start(1), Trader(owner, "buy", autonomy="approval").start(1)
    propose(queued.book, "X", Intent("buy"))
    assert owner.post("/api/workspace/kill").status_code == 204
    dispatch_paper(owner.workspace_id, queued.book.account_id)

    assert queued.list("orders", "status") == ["voided"]
    assert queued.list("decisions", "verdict") == waiting.list("decisions", "verdict") == ["voided"]
    assert owner.post(f"{queued.path}/resume").status_code == 409
    assert owner.post("/api/workspace/resume").status_code == 204
    assert (queued.status, waiting.status) == ("stopped", "stopped")


def test_a_killed_agents_stop_still_protects_it(owner):
    account = open_account(owner, bars(100, 100, 85, 85))
    killed = Trader(owner, STOPPED_ENTRY, account=account, capital=1_000).start(2)
    killed.do("kill")
    Trader(owner, account=account).start(1)
    assert killed.list("trades", "exit_reason", "exit_price") == [("stop_loss", 85)]


def test_flattening_closes_everything_even_with_an_exit_resting(owner):
    trader = Trader(owner, "short", {"action": "cover", "fraction": 0.5}).start(2)
    assert owner.post(f"{trader.account_path}/kill", {"flatten": True}).status_code == 204
    assert trader.list("trades", "quantity", "exit_reason") == [(95, "flattened")]
    assert (trader.list("positions"), trader.status) == ([], "halted")
    trader.verify()


def test_a_platform_halt_reaches_every_workspace(owner, outsider, staff):
    traders = [Trader(person, "buy").start(2) for person in (owner, outsider)]
    halts.kill_platform(staff, flatten=True)
    assert [(each.status, each.list("positions")) for each in traders] == [("halted", [])] * 2
    assert owner.post(f"{traders[0].path}/start").status_code == 409
    halts.resume_platform(staff)
    assert traders[0].start().status == "running"


def test_a_person_reduces_moves_a_stop_and_cancels_through_the_gate(owner):
    trader = Trader(owner, STOPPED_ENTRY, None, "sell").start(2)
    position = f"/api/positions/{trader.list('positions', 'id')[0]}"
    assert owner.post(f"{position}/close", {"quantity": 96}).status_code == 400
    owner.post(f"{position}/close", {"quantity": 45})
    owner.post(f"{position}/stop", {"stop_loss": 95})
    assert trader.list("positions", "quantity", "stop_loss") == [(50, 95)]

    trader.play()
    assert owner.post(f"{position}/close", {"quantity": 1}).status_code == 400
    owner.post(f"/api/orders/{trader.list('orders', 'id')[-1]}/cancel")
    trader.do("kill")
    assert owner.post(f"{position}/stop", {"stop_loss": 50}).status_code == 409
    owner.post(f"{position}/close")
    assert trader.list("trades", "quantity", "exit_reason") == [(45, "manual"), (50, "manual")]
    trader.verify()
