"""Reads memories back: for a prompt, as they were known at a time, or for a person's search."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple
from uuid import UUID

from django.db.models import F, QuerySet
from pgvector.django import MaxInnerProduct

from accounts.tenancy import workspace_scope
from accounts.text import checked_text
from memory import encoder
from memory.embedding import embed_missing
from memory.models import Memory, MemoryKind
from memory.store import Outcome, checked_time, memories_of

EPISODE_WINDOW = timedelta(days=30)
MAX_QUERY = 1_000
FALLBACK = "The embedding model cannot be loaded, so memories are by recency and not by meaning."


class Recalled(NamedTuple):
    """It has no id or score, so that the same memories make the same prompt in any database."""

    key: str
    time: datetime
    symbol: str
    action: str
    text: str
    reasoning: str
    outcome: Outcome | None


@dataclass(frozen=True)
class Recall:
    recent: list[Recalled]
    episodes: list[Recalled]
    lessons: list[Recalled]
    fell_back: bool

    @property
    def notice(self) -> str:
        return FALLBACK if self.fell_back else ""


class Layers(NamedTuple):
    trades: QuerySet[Memory]
    episodes: QuerySet[Memory]
    lessons: QuerySet[Memory]


class Found(NamedTuple):
    memories: QuerySet[Memory]
    by_meaning: bool
    notice: str


def layers(workspace_id: UUID, owner: UUID, as_of: datetime) -> Layers:
    """Each is newest first. The rows still hold outcomes that came later."""
    known = memories_of(workspace_id, owner).filter(time__lte=checked_time("as_of", as_of))
    decisions = known.filter(kind=MemoryKind.DECISION)
    return Layers(
        decisions.exclude(action="hold"),
        known.exclude(kind=MemoryKind.LESSON).filter(time__gte=as_of - EPISODE_WINDOW),
        known.filter(kind=MemoryKind.LESSON),
    )


def recall(
    workspace_id: UUID,
    owner: UUID,
    situation: str,
    as_of: datetime,
    *,
    recent: int = 5,
    episodes: int = 5,
    lessons: int = 3,
) -> Recall:
    """It may load and run the model, so call it outside any transaction, and not in a tick."""
    known = layers(workspace_id, owner, as_of)
    with workspace_scope(workspace_id):
        trades = list(known.trades[:recent])
        pools = [known.episodes.exclude(pk__in=[each.pk for each in trades]), known.lessons]
        has_choice = any(pool.exists() for pool in pools)
    fell_back = False
    if has_choice:
        try:
            vector = encoder.embed(situation)
            # Otherwise the answer would depend on how far the sweep has come.
            for pool in pools:
                embed_missing(workspace_id, pool)
            pools = [nearest_first(pool, vector) for pool in pools]
        except encoder.ModelUnavailable:
            fell_back = True
    with workspace_scope(workspace_id):
        similar, learned = list(pools[0][:episodes]), list(pools[1][:lessons])
    return Recall(
        [_as_known(each, as_of) for each in trades],
        [_as_known(each, as_of) for each in similar],
        [_as_known(each, as_of) for each in learned],
        fell_back,
    )


def search(workspace_id: UUID, owner: UUID, query: str = "") -> Found:
    """Call it in the workspace's scope. With no query, the newest come first."""
    memories = memories_of(workspace_id, owner)
    query = checked_text("q", query.strip(), MAX_QUERY)
    waiting = memories.filter(embedding=None).count()
    if not query or not memories.exists():
        return Found(memories, False, FALLBACK if waiting and encoder.failed_lately() else "")
    try:
        vector = encoder.embed(query)
    except encoder.ModelUnavailable:
        return Found(memories, False, FALLBACK)
    notice = f"Still being indexed, and listed last: {waiting:,} of these memories."
    return Found(nearest_first(memories, vector), True, notice if waiting else "")


def nearest_first(memories: QuerySet[Memory], vector: list[float]) -> QuerySet[Memory]:
    """Exactly. Among equals the newer comes first."""
    # The vectors have length 1, so their inner product is their cosine. The operator negates it.
    scored = memories.annotate(similarity=-MaxInnerProduct("embedding", vector))
    return scored.order_by(F("similarity").desc(nulls_last=True), "-time", "-id")


def _as_known(memory: Memory, as_of: datetime) -> Recalled:
    outcome = None
    if memory.outcome_time is not None and memory.outcome_time <= as_of:
        outcome = Outcome(memory.outcome, memory.outcome_time, memory.pnl)
    facts = (memory.time, memory.symbol, memory.action, memory.text, memory.reasoning)
    return Recalled(memory.key, *facts, outcome)
