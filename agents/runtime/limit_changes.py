"""A second person's answer to a loosening. It lives here because it may change an agent."""

from uuid import UUID

from accounts.access import Actor
from accounts.locks import trading_lock
from agents.models import Agent
from agents.personas.versions import save_persona
from agents.runtime.control import mandate_of
from brokers.models import Book, BrokerAccount
from risk.limits import store_envelope
from risk.mandates import grant
from risk.real_money import require_second_factor
from risk.second_person import settle_change, store_rule


def approve_change(actor: Actor, change_id: UUID) -> None:
    with trading_lock(actor.workspace_id):
        change = settle_change(actor, change_id, approved=True)
        if change.scope == "rule":
            store_rule(actor, change.limits["second_person"])
        elif change.scope == "agent":
            agent = Agent.objects.fetch(actor.workspace_id, change.target)
            require_second_factor(actor, pk__in=agent.accounts.all())
            agent.envelope, agent.goals = change.limits["envelope"], change.limits["goals"]
            if agent.is_persona:
                save_persona(actor, agent, {})
            agent.save(update_fields=["envelope", "goals", "version"])
            for book in Book.objects.within(actor.workspace_id).filter(agent_id=agent.id):
                grant(actor, book, mandate_of(agent), arming=False)
        else:
            account = BrokerAccount.objects.within(actor.workspace_id).filter(pk=change.target)
            require_second_factor(actor, **{"pk": change.target} if account else {})
            store_envelope(actor, account.first(), change.limits["envelope"])


def reject_change(actor: Actor, change_id: UUID) -> None:
    with trading_lock(actor.workspace_id):
        settle_change(actor, change_id, approved=False)
