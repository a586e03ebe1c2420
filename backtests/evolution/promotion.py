"""Makes a cycle's winner the agent's policy or parameters, and takes that back. Nothing else."""

import json
from collections.abc import Iterator
from typing import Any
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from accounts import audit
from accounts.access import Actor, Permission
from accounts.errors import Conflict, Invalid
from accounts.events import announce
from accounts.locks import trading_lock
from accounts.models import Membership
from accounts.notifications import notify
from agents.actions import update_agent
from agents.checks import params_to_run
from agents.history.versions import unified
from agents.library.pins import library_digest
from agents.models import Agent, Run
from agents.playbooks.sessions import Launch
from agents.runtime import control
from agents.runtime.placement import is_placed_as_saved
from agents.tools.acting import acting_for
from backtests.evolution.actions import config_of, fetch_cycle
from backtests.evolution.models import Cycle, Promotion
from backtests.validation.attempts import substance_of
from risk.real_money import require_second_factor


def offer(cycle: Cycle) -> str:
    """At a cycle's end, under the trading lock. Says what became of its winner."""
    agent = Agent.objects.get(pk=cycle.agent_id)
    if cycle.winner is None:
        return "Nothing earned a promotion, so the agent stays as it is."
    members = Membership.objects.within(cycle.workspace_id)
    actor = acting_for(members.filter(user__in=[cycle.user_id]))
    summary = "It waits for a person to promote it."
    if has_real_money(agent):
        summary = "The agent has real money, so a person must confirm the promotion."
    elif actor and config_of(agent).auto_promote:
        try:
            with transaction.atomic():
                summary = _promote(actor, agent, cycle, confirmed_by="")
        except (Conflict, Invalid) as refusal:
            summary = f"It was not promoted. {refusal}"
    title = f"A change to {agent.name} passed its tests"
    notify(cycle.workspace_id, "evolution", title, summary, f"/cycles/{cycle.id}")
    return summary


def promote(actor: Actor, cycle_id: UUID) -> str:
    """Says what it did."""
    with trading_lock(actor.workspace_id):
        cycle = fetch_cycle(actor, cycle_id)
        actor.require(Permission.TRADE)
        if has_real_money(cycle.agent):
            actor.require(Permission.APPROVE)
        if cycle.status != "done" or cycle.winner is None:
            raise Conflict("The cycle has nothing that passed its gates.")
        if hasattr(cycle, "promotion"):
            raise Conflict("It has been promoted already.")
        return _promote(actor, cycle.agent, cycle, actor.user.email)


def roll_back(actor: Actor, promotion_id: UUID) -> str:
    """With those that built on it. Says what it did."""
    with trading_lock(actor.workspace_id):
        promotion = Promotion.objects.fetch(actor.workspace_id, promotion_id)
        actor.require(Permission.TRADE)
        if promotion.rolled_back_at:
            raise Conflict("It has been rolled back already.")
        in_force = promotion.agent.promotions.filter(rolled_back_at=None)
        undone = in_force.filter(created_at__gte=promotion.created_at).order_by("-created_at")
        _require_unedited(promotion.agent, [each.after for each in undone])
        value = promotion.before
        if "params" in value:
            value = {"params": {k: v for each in undone for k, v in each.before["params"].items()}}
        agent, told = _apply(actor, promotion.agent, value)
        undone.update(rolled_back_at=timezone.now())
        summary = f"Rolled back a promotion of {agent.name}"
        audit.record(actor, "promotion.roll_back", summary, id=str(promotion.id))
        return f"Rolled back.{told}"


def has_real_money(agent: Agent) -> bool:
    return bool(agent.accounts.filter(is_live=True).exists())


def difference(before: dict[str, Any], after: dict[str, Any]) -> list[str]:
    def lines(value: dict[str, Any]) -> list[str]:
        if "policy" in value:
            return list(value["policy"].splitlines())
        return [f"{name} = {json.dumps(each)}" for name, each in sorted(value["params"].items())]

    return unified(lines(before), lines(after))


def tree_of(agent: Agent) -> Iterator[tuple[int, Promotion]]:
    """Each after its parent, with its depth."""
    every = list(agent.promotions.select_related("cycle").order_by("created_at"))
    waiting = [(0, each) for each in every if each.parent_id is None]
    while waiting:
        depth, promotion = waiting.pop(0)
        yield depth, promotion
        waiting[:0] = [(depth + 1, each) for each in every if each.parent_id == promotion.id]


def _promote(actor: Actor, agent: Agent, cycle: Cycle, confirmed_by: str) -> str:
    assert cycle.winner is not None
    current = cycle.candidates.get(number=0)
    tested = (current.substance, cycle.terms["own_settings"])
    if (_present_substance(agent), agent.settings) != tested:
        raise Conflict("The agent has changed since it was tested. Start another cycle.")
    before, after = current.value, cycle.winner.value
    if "params" in after:
        changed = [name for name, new in after["params"].items() if new != before["params"][name]]
        before, after = ({"params": {n: v["params"][n] for n in changed}} for v in (before, after))
    parent = agent.promotions.filter(rolled_back_at=None).order_by("created_at").last()
    agent, told = _apply(actor, agent, after)
    promotion = agent.promotions.create(
        workspace_id=agent.workspace_id,
        cycle=cycle,
        parent=parent,
        version=agent.version,
        before=before,
        after=after,
        confirmed_by=confirmed_by,
    )
    summary = f"Promoted a change to {agent.name}{'' if confirmed_by else ', automatically'}"
    audit.record(actor, "promotion.make", summary, id=str(promotion.id))
    return f"Promoted{f' as version {agent.version}' if agent.is_persona else ''}.{told}"


def _require_unedited(agent: Agent, promoted: list[dict[str, Any]]) -> None:
    """`promoted` is newest first."""
    if agent.is_persona:
        if agent.persona["policy"] != promoted[0]["policy"]:
            raise Conflict("The policy has been edited since. Restore a version under Versions.")
        return
    present = params_to_run(agent.current_version.code, agent.params)
    expected = {name: new for each in promoted[::-1] for name, new in each["params"].items()}
    if edited := [name for name, new in expected.items() if present.get(name) != new]:
        raise Conflict(f"Edited since the promotion: {', '.join(edited)}. Set those yourself.")


def _present_substance(agent: Agent) -> str:
    params = params_to_run(agent.current_version.code, agent.params)
    return substance_of(agent.current_version, params, library_digest(agent))


def _runs_as_saved(agent: Agent, run: Run) -> bool:
    ran = substance_of(run.version, run.context["params"], run.library)
    is_same = ran == _present_substance(agent) and run.version.number == agent.version
    return is_same and is_placed_as_saved(agent, run)


def _apply(actor: Actor, agent: Agent, value: dict[str, Any]) -> tuple[Agent, str]:
    """A paper run is restarted with it, unless that would start other edits too."""
    require_second_factor(actor, pk__in=agent.accounts.all())
    run = agent.runs.filter(ended_at=None).first()
    may_restart = run and not has_real_money(agent) and _runs_as_saved(agent, run)
    if "policy" in value:
        agent = update_agent(actor, agent.id, persona=value)
    else:
        agent = update_agent(actor, agent.id, params=agent.params | value["params"])
    announce(agent.workspace_id, "evolution")
    if run is None:
        return agent, ""
    keeps = " The running agent goes on as it was until you restart it."
    if not may_restart:
        return agent, keeps
    launch = Launch(run.session.playbook, run.session.config) if agent.is_persona else None
    try:
        with transaction.atomic():
            control.stop_agent(actor, agent.id)
            control.start_agent(actor, agent.id, launch=launch)
    except Conflict as refusal:
        return agent, f"{keeps} {refusal}"
    return agent, " The running agent was restarted with it."
