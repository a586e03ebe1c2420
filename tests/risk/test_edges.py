"""Limits hold across resets, edits, deletions and other accounts' clocks."""

import pytest

from accounts.models import User
from market.core.series import Series
from risk import consent
from tests.prices import START, bars
from tests.trading import Trader, open_account


def hourly(*prices):
    daily = bars(*prices)
    return Series("X", START + (daily.time - START) // 24, *daily.columns[1:])


def limit(person, path, **envelope):
    response = person.api.put(f"{path}/envelope", {"envelope": envelope}, "application/json")
    assert response.status_code == 200


@pytest.mark.parametrize(
    "terms",
    [
        {"limits": {"max_daily_loss_pct": 5}},
        {"goals": [{"metric": "daily_loss", "at_most": 0.05, "hard": True}]},
    ],
)
def test_a_reset_excuses_that_days_loss_and_not_the_next(owner, terms):
    trader = Trader(owner, "buy", series=bars(100, 100, 90, 70, 70), **terms).start(3)
    assert trader.do("reset-breaker")["books"][0]["breaker"] == ""
    assert "daily_loss" in trader.play().standing["breaker"]


def test_the_cost_of_a_fill_at_the_close_counts_for_that_day(owner):
    series, limits = bars(100, 98, 98, 98), {"max_daily_loss_pct": 2.5}
    trader = Trader(owner, "buy", "sell", series=series, fill="close", fee=0.01, limits=limits)
    assert "max_daily_loss_pct" in trader.start(2).standing["breaker"]


def test_another_replays_last_day_does_not_spend_the_workspaces_limits_for_ever(owner):
    Trader(owner, "buy", series=bars(100, 100, 80)).start().play_to_the_end()
    limit(owner, "/api/workspace", max_daily_loss_pct=3, max_orders_per_hour=1)
    later = Trader(owner, "buy", series=bars(100, 100, days=[10, 11])).start(1)
    assert later.list("decisions", "verdict") == ["cleared"]


def test_deleting_an_agent_does_not_undo_the_accounts_loss_that_day(owner):
    account = open_account(owner, hourly(100, 100, 80, 80, 80, 80))
    loser = Trader(owner, "buy", "sell", account=account, capital=5_000).start(3)
    loser.do("stop")
    limit(owner, loser.account_path, max_daily_loss_pct=3)
    assert owner.api.delete(loser.path).status_code == 204
    reasons = Trader(owner, "buy", account=account).start(1).list("decisions", "reason")
    assert "today's loss is 9.50%" in reasons[0]


@pytest.mark.parametrize("verb", ["stop", "kill"])
@pytest.mark.parametrize("fraction", [1, 0.03])
def test_a_person_can_close_all_while_the_agents_exit_waits_on_a_stopped_clock(
    owner, verb, fraction
):
    trader = Trader(owner, "buy", {"action": "sell", "fraction": fraction}, fee=0.001).start(2)
    trader.do(verb)
    owner.post(f"/api/positions/{trader.list('positions', 'id')[0]}/close")
    assert trader.list("positions") == []
    assert trader.list("orders", "status") == ["filled", "cancelled", "filled"]


def test_leaving_an_account_voids_what_was_pending_there(owner):
    trader = Trader(owner, "buy", autonomy="approval").start(1)
    trader.do("stop")
    owner.patch(trader.path, {"accounts": []})
    assert trader.list("decisions", "verdict") == ["voided"]


def test_an_agent_halted_by_one_account_has_nothing_left_pending_on_another(owner):
    trader, other = Trader(owner, "buy", autonomy="approval").start(1), open_account(owner)
    trader.do("stop")
    owner.patch(trader.path, {"accounts": [trader.account["id"], other["id"]]})
    owner.post(f"/api/broker-accounts/{other['id']}/kill")
    assert (trader.status, trader.list("decisions", "verdict")) == ("halted", ["voided"])
    assert "killed the account" in owner.post(f"{trader.path}/resume").json()["detail"]


def test_tightening_needs_no_fresh_consent_and_cancels_an_entry_judged_before_it(owner):
    trader = Trader(owner, "buy").start(1)
    consent.publish_disclaimer(User.objects.create_user("s@example.com", is_staff=True), "New.")
    assert owner.patch(trader.path, {"envelope": {"max_position_size": 10}}).status_code == 200
    assert trader.play().list("orders", "status") == ["cancelled"]
