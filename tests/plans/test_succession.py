"""Closing or leaving a workspace is no way to a better plan or a fresh month."""

from datetime import timedelta
from decimal import Decimal

import pytest
import time_machine
from django.utils import timezone

from accounts.actions.members import remove_member
from accounts.actions.workspaces import create_own_workspace
from accounts.plans.actions import delete_plan, save_plan
from agents.llm.budgets import Payer, reserve
from agents.llm.catalogue import model_for
from agents.llm.errors import BudgetExhausted
from backtests.quota import add_cpu_seconds
from risk.closing import close_workspace
from tests.cast import Person
from tests.plans.test_export_and_closing import close, erase_after


def spend(person, dollars):
    model = model_for(person.workspace_id, "")
    reserve(Payer(person.workspace_id, None, "test"), model, Decimal(dollars))


def successor(person):
    after = Person(create_own_workspace(person.user))
    assert after.workspace_id != person.workspace_id
    return after


def standing(person):
    usage = person.get("/api/usage")
    return usage["plan"], usage["cpu_minutes"]["used"], usage["model_spend"]["used"]


def test_the_plan_and_the_months_use_outlast_each_closing(owner, limit, model, monkeypatch):
    monkeypatch.setenv("TRADEHELM_MODEL_ALLOWANCE", "5")
    for times in (1, 2):
        add_cpu_seconds(owner.workspace_id, "cycle", 600)
        spend(owner, 2)
        owner.do(close_workspace, owner.actor.workspace.name)
        erase_after(minutes=2)
        owner = successor(owner)
        assert standing(owner) == ("Small", 10 * times, 2 * times)
    with pytest.raises(BudgetExhausted, match="allowance"):
        spend(owner, 2)
    assert "You closed" in close(owner).text
    assert standing(successor(owner)) == ("Small", 20, 4)


def test_a_new_month_is_fresh_and_a_deleted_plan_gives_way_to_the_default(owner, operator, limit):
    add_cpu_seconds(owner.workspace_id, "cycle", 600)
    small = limit()
    owner.do(close_workspace, owner.actor.workspace.name)
    delete_plan(operator, small.id)
    save_plan(operator, None, name="Free", is_default=True)
    with time_machine.travel(timezone.now() + timedelta(days=32)):
        assert standing(successor(owner)) == ("Free", 0, 0)


@pytest.mark.parametrize(("is_default", "plan"), [(False, "Small"), (True, "Free")])
def test_leaving_it_to_another_owner_gains_nothing(owner, operator, limit, is_default, plan):
    save_plan(operator, None, name="Free", is_default=is_default)
    add_cpu_seconds(owner.workspace_id, "cycle", 600)
    owner.invite("heir@example.com", "owner")
    owner.do(remove_member, owner.actor.membership.id)
    assert standing(successor(owner)) == (plan, 10, 0)
