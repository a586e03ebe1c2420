"""The steps that a workspace requires before real money."""

from typing import Any
from uuid import UUID

from django.template.defaultfilters import pluralize

from accounts import audit
from accounts.access import Actor, Permission
from accounts.errors import Conflict, Invalid
from accounts.locks import trading_lock
from agents.models import Agent
from agents.playbooks.sessions import Launch
from backtests.deployment.models import Requirements
from backtests.deployment.standing import Record, Standing
from risk import ledger, second_person

FIELDS = ("backtested", "validated", "on_paper", "paper_days")
MOST_PAPER_DAYS = 3_650


def requirements_of(workspace_id: UUID) -> Requirements:
    stored: Requirements | None = Requirements.objects.within(workspace_id).first()
    return stored or Requirements(workspace_id=workspace_id)


def set_requirements(actor: Actor, **changes: Any) -> Requirements:
    actor.require(Permission.SET_LIMITS)
    if not 0 <= changes.get("paper_days", 0) <= MOST_PAPER_DAYS:
        raise Invalid("paper_days", f"Choose from 0 to {MOST_PAPER_DAYS:,}.")
    with trading_lock(actor.workspace_id):
        rules = requirements_of(actor.workspace_id)
        loosens = any(value < getattr(rules, name) for name, value in changes.items())
        if loosens and second_person.is_required(actor.workspace_id):
            raise Conflict("To ask for less, first have the rule of a second person dropped.")
        for name, value in changes.items():
            setattr(rules, name, value)
        rules.save()
        values = {name: getattr(rules, name) for name in FIELDS}
        ledger.append(actor.workspace_id, "requirements", by=actor.user.email, **values)
        audit.record(actor, "requirements.set", "Set the steps before real money", **values)
    return rules


def missing_steps(agent: Agent, standing: Standing) -> list[str]:
    """Alerts have no past, so a signal agent needs only the steps on paper."""
    rules, missing = requirements_of(agent.workspace_id), []
    if rules.backtested and not standing.backtested and not agent.is_signal:
        missing.append("a backtest on real prices")
    if rules.validated and not standing.validated and not agent.is_signal:
        passed = "a cycle in which it passes the default gates"
        missing.append(passed if agent.is_persona else f"a robust verdict, or {passed}")
    if standing.paper_days < rules.paper_days:
        days = f"{rules.paper_days:,} day{pluralize(rules.paper_days)}"
        missing.append(f"{days} on paper (it has {standing.paper_days:,})")
    elif rules.on_paper and not standing.on_paper:
        missing.append("a run on paper, at current prices")
    return missing


def require_steps(agent: Agent, launch: Launch) -> None:
    if any(account.is_live for account in launch.accounts(agent)):
        record = Record(agent, launch.playbook.id if launch.playbook else None, exact=True)
        if missing := missing_steps(agent, record.present()):
            raise Conflict(
                f"Before real money, this workspace requires of this version: {'; '.join(missing)}."
            )
