"""Where and on what terms an agent trades. Limits and autonomy apply to a running agent at once."""

from collections.abc import Mapping
from typing import Any

from accounts.access import Actor
from accounts.errors import Conflict, Invalid
from accounts.text import checked_name
from agents.models import Agent, AgentAccount, AgentStatus
from agents.runtime.control import mandate_of
from brokers.models import Book, BrokerAccount
from risk.core.envelope import parse_envelope
from risk.core.gate import AUTONOMIES
from risk.core.goals import parse_goals
from risk.core.loosening import loosened
from risk.limits import checked
from risk.mandates import grant, require_envelope, require_settled
from risk.real_money import require_second_factor
from risk.second_person import is_held
from risk.withdrawal import withdraw_entries, withdraw_everything

TRADING_FIELDS = ("accounts", "symbols", "interval", "warmup_bars", "autonomy", "envelope", "goals")


def configure(actor: Actor, agent: Agent, changes: Mapping[str, Any]) -> None:
    """Call it under the trading lock, on a saved agent, and save that afterwards."""
    before = mandate_of(agent)
    if changes.get("autonomy", agent.autonomy) not in AUTONOMIES:
        raise Invalid("autonomy", f"Choose one of {', '.join(AUTONOMIES)}.")
    if "envelope" in changes:
        # Merged, so that changing one limit never drops the others. A null removes one.
        agent.envelope = checked("envelope", parse_envelope, agent.envelope | changes["envelope"])
    if "goals" in changes:
        agent.goals = checked("goals", parse_goals, changes["goals"])
    old, new = (
        {"envelope": each.envelope, "goals": each.goals} for each in (before, mandate_of(agent))
    )
    autonomy = changes.get("autonomy", agent.autonomy)
    if loosened(old, new) or AUTONOMIES.index(autonomy) > AUTONOMIES.index(before.autonomy):
        require_second_factor(actor, pk__in=agent.accounts.all())
    if is_held(actor, "agent", agent.id, agent.name, old, new):
        agent.envelope, agent.goals = before.envelope, before.goals
    if "symbols" in changes:
        agent.symbols = [checked_name("symbols", symbol, 40) for symbol in changes["symbols"]]
    for name in ("autonomy", "interval", "warmup_bars"):
        setattr(agent, name, changes.get(name, getattr(agent, name)))
    if "accounts" in changes:
        _choose_accounts(actor, agent, changes["accounts"])
    books = Book.objects.within(agent.workspace_id).filter(agent_id=agent.id)
    books.update(name=agent.name)
    if mandate_of(agent) != before:
        running = agent.status == AgentStatus.RUNNING
        for book in books:
            if running:
                require_envelope(book, mandate_of(agent))
            arming = running and agent.autonomy != before.autonomy
            grant(actor, book, mandate_of(agent), arming=arming)
        withdraw_entries(books, "The agent's limits or autonomy changed")


def _choose_accounts(actor: Actor, agent: Agent, ids: list[object]) -> None:
    chosen = {BrokerAccount.objects.fetch(actor.workspace_id, each) for each in ids}
    present = set(agent.accounts.all())
    if chosen != present and agent.status in (AgentStatus.RUNNING, AgentStatus.HALTED):
        raise Conflict(f"The agent's accounts cannot change while it is {agent.status}.")
    # Or limits could be loosened, and a signal address made, while the agent was on paper.
    require_second_factor(actor, pk__in=[account.id for account in chosen - present])
    left = Book.objects.filter(agent_id=agent.id, account__in=present - chosen)
    for book in left:
        require_settled(book)
    withdraw_everything(left, "The agent left the account")
    AgentAccount.objects.filter(agent=agent, account__in=present - chosen).delete()
    AgentAccount.objects.bulk_create(
        AgentAccount(workspace_id=agent.workspace_id, agent=agent, account=account)
        for account in chosen - present
    )
