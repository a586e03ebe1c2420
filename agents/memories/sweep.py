"""Keeps agents' memories level with their decisions. Doing it twice changes nothing."""

import logging
from datetime import datetime
from uuid import UUID

from django.core.cache import cache
from django.db.models import IntegerField, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Cast, Substr

from accounts.events import announce
from accounts.tenancy import workspace_scope
from agents.memories.outcomes import fates_of
from agents.memories.wording import KEY_PREFIX, episode_of, key_of, seq_of
from agents.models import Agent
from brokers.models import Book
from memory import store
from memory.models import Memory
from memory.recall import Recall, recall
from risk.ledger import latest_numbers
from risk.models import Decision

logger = logging.getLogger(__name__)

# For one agent in one sweep, so that a fast replay holds up no other.
BATCH = 2_000
_OURS = Q(key__range=(key_of(0), key_of(2**31 - 1)))


def sweep() -> None:
    """Every decision, verdict and fill enters the ledger, so while that stands still, so do we."""
    ledgers = {f"remembered:{each}": (each, number) for each, number in latest_numbers().items()}
    seen = cache.get_many(ledgers)
    for name, (workspace_id, number) in ledgers.items():
        if seen.get(name) == number:
            continue
        try:
            _forget_deleted_agents(workspace_id)
            if _catch_up(workspace_id, Agent.objects.within(workspace_id)):
                cache.set(name, number, None)
        except Exception:
            logger.exception("Could not remember the decisions of workspace %s", workspace_id)


def recall_for_agent(workspace_id: UUID, agent_id: UUID, situation: str, as_of: datetime) -> Recall:
    """As `recall`, with the decisions and outcomes that the sweep has yet to reach."""
    catch_up_agent(workspace_id, agent_id)
    return recall(workspace_id, agent_id, situation, as_of)


def catch_up_agent(workspace_id: UUID, agent_id: UUID) -> None:
    while not _catch_up(workspace_id, Agent.objects.within(workspace_id).filter(pk=agent_id)):
        pass


def _catch_up(workspace_id: UUID, agents: QuerySet[Agent]) -> bool:
    """False if decisions are left over."""
    decisions = Decision.objects.within(workspace_id)
    memories = Memory.objects.within(workspace_id).filter(_OURS)
    changed, finished = _add_outcomes(workspace_id, agents), True
    with workspace_scope(workspace_id):
        last_seq = decisions.filter(agent_id=OuterRef("pk")).order_by("-seq").values("seq")
        last_key = memories.filter(owner=OuterRef("pk")).order_by("-key").values("key")
        places = list(agents.values_list("id", Subquery(last_seq[:1]), Subquery(last_key[:1])))
    for agent_id, decided, key in places:
        remembered = seq_of(key) if key else 0
        if decided and decided > remembered:
            last = remembered + BATCH
            new = decisions.filter(agent_id=agent_id, seq__gt=remembered, seq__lte=last)
            with workspace_scope(workspace_id):
                store.remember(workspace_id, agent_id, *(episode_of(*f) for f in fates_of(new)))
            changed, finished = True, finished and decided <= last
    if changed:
        announce(workspace_id, "memory")
    return finished


def _add_outcomes(workspace_id: UUID, agents: QuerySet[Agent]) -> bool:
    """True if there were any."""
    waiting = Memory.objects.within(workspace_id).filter(_OURS, owner__in=agents, outcome_time=None)
    decision = Decision.objects.filter(agent_id=OuterRef("owner"), seq=OuterRef("seq"))
    numbered = waiting.annotate(seq=Cast(Substr("key", len(KEY_PREFIX) + 1), IntegerField()))
    with workspace_scope(workspace_id):
        ids = list(numbered.values_list(Subquery(decision.values("id")), flat=True))
        fates = list(fates_of(Decision.objects.within(workspace_id).filter(pk__in=ids)))
    known = [(each, outcome) for each, outcome in fates if outcome]
    for each, outcome in known:
        store.add_outcome(workspace_id, each.agent_id, key_of(each.seq), outcome)
    return bool(known)


def _forget_deleted_agents(workspace_id: UUID) -> None:
    """Their books outlive them. Being here, it also undoes a sweep that crossed the deletion."""
    with workspace_scope(workspace_id):
        closed = Book.objects.within(workspace_id).filter(closed=True)
        gone = closed.exclude(agent_id__in=Agent.objects.within(workspace_id))
        store.forget(workspace_id, *gone.values_list("agent_id", flat=True))
