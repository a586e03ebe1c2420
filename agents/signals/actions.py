from collections.abc import Mapping
from typing import Any
from uuid import UUID

from django.conf import settings as server_settings
from django.db import transaction
from django.db.models import QuerySet

from accounts import audit
from accounts.access import Actor, Permission
from accounts.errors import Conflict
from accounts.events import announce
from accounts.locks import trading_lock
from accounts.secrets import digest_of, new_secret
from accounts.text import checked_name, checked_text
from agents.actions import MAX_DESCRIPTION
from agents.checks import merged_settings
from agents.models import Agent, AgentKind, AgentStatus
from agents.quota import require_room_for_agent
from agents.runtime.configuration import configure
from agents.signals.models import Alert, SignalAddress
from risk.real_money import require_second_factor


@transaction.atomic
def create_signal_agent(
    actor: Actor,
    name: str,
    *,
    description: str = "",
    settings: Mapping[str, Any] | None = None,
    trading: Mapping[str, Any] | None = None,
) -> tuple[Agent, str]:
    """With its secret address, which is shown only now. An alert's quantity counts by default."""
    actor.require(Permission.TRADE)
    require_room_for_agent(actor.workspace_id)
    agent = Agent.objects.create(
        workspace_id=actor.workspace_id,
        kind=AgentKind.SIGNAL,
        name=checked_name("name", name),
        description=checked_text("description", description, MAX_DESCRIPTION),
        status=AgentStatus.READY,
        settings=merged_settings({"sizing": "signal"}, settings or {}),
    )
    agent.versions.create(workspace_id=actor.workspace_id, number=1, author=actor.user)
    configure(actor, agent, trading or {})
    agent.save()
    audit.record(actor, "agent.create", f"Created the agent {agent.name}", id=str(agent.id))
    announce(actor.workspace_id, "agent", id=str(agent.id))
    return agent, replace_address(actor, agent.id)


def fetch_signal_agent(actor: Actor, agent_id: UUID) -> Agent:
    agent: Agent = Agent.objects.fetch(actor.workspace_id, agent_id)
    if not agent.is_signal:
        raise Conflict("Only a signal agent has an address and alerts.")
    return agent


def replace_address(actor: Actor, agent_id: UUID) -> str:
    """The old one stops working at once."""
    with trading_lock(actor.workspace_id):
        agent, secret = fetch_signal_agent(actor, agent_id), new_secret()
        actor.require(Permission.TRADE)
        require_second_factor(actor, pk__in=agent.accounts.all())
        SignalAddress.objects.update_or_create(
            workspace_id=actor.workspace_id, agent=agent, defaults={"digest": digest_of(secret)}
        )
        audit.record(actor, "agent.address", f"Gave {agent.name} a new address", id=str(agent.id))
    return f"{server_settings.SITE_URL}/signals/{secret}"


def alerts_of(actor: Actor, agent_id: UUID) -> QuerySet[Alert]:
    """Newest first."""
    return Alert.objects.filter(agent=fetch_signal_agent(actor, agent_id)).order_by("-created_at")
