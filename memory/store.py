"""Writes memories. Nothing here loads the model, so it may share a caller's transaction."""

from datetime import datetime
from decimal import Decimal
from typing import NamedTuple
from uuid import UUID

from django.db.models import QuerySet, Value
from django.db.models.functions import Greatest

from accounts.errors import Invalid
from accounts.tenancy import workspace_scope
from accounts.text import checked_name, checked_text
from memory.models import Memory, MemoryKind

MAX_TEXT = 20_000


class Outcome(NamedTuple):
    text: str
    known_at: datetime
    pnl: Decimal | None = None


class Episode(NamedTuple):
    key: str
    situation: str
    time: datetime
    symbol: str
    action: str
    reasoning: str = ""
    outcome: Outcome | None = None


def memories_of(workspace_id: UUID, owner: UUID) -> QuerySet[Memory]:
    """Newest first. Read it in the workspace's scope."""
    own = Memory.objects.within(workspace_id).filter(owner=owner)
    return own.defer("embedding").order_by("-time", "-id")


def remember(workspace_id: UUID, owner: UUID, *episodes: Episode) -> None:
    """An episode whose key the owner has already is left as it was."""
    rows = [
        Memory(
            kind=MemoryKind.DECISION,
            key=checked_name("key", each.key),
            time=checked_time("time", each.time),
            symbol=checked_text("symbol", each.symbol, 40),
            action=checked_name("action", each.action, 20),
            text=_required("situation", each.situation),
            reasoning=checked_text("reasoning", each.reasoning, MAX_TEXT),
            **(_outcome_fields(each.outcome) if each.outcome else {}),
        )
        for each in episodes
    ]
    for row in rows:
        row.outcome_time = row.outcome_time and max(row.outcome_time, row.time)
    _add(workspace_id, owner, rows)


def add_outcome(workspace_id: UUID, owner: UUID, key: str, outcome: Outcome) -> bool:
    """False if there is no such decision, or it has an outcome: the first one stands."""
    fields = _outcome_fields(outcome) | {"outcome_time": Greatest("time", Value(outcome.known_at))}
    with workspace_scope(workspace_id):
        decision = memories_of(workspace_id, owner).filter(kind=MemoryKind.DECISION, key=key)
        return bool(decision.filter(outcome_time=None).update(**fields))


def add_lesson(workspace_id: UUID, owner: UUID, key: str, text: str, known_at: datetime) -> None:
    _add(workspace_id, owner, [_note(MemoryKind.LESSON, key, text, known_at)])


def add_finding(workspace_id: UUID, owner: UUID, key: str, text: str, known_at: datetime) -> None:
    """Like a decision, it is recalled for 30 days."""
    _add(workspace_id, owner, [_note(MemoryKind.FINDING, key, text, known_at)])


def forget(workspace_id: UUID, *owners: UUID) -> None:
    with workspace_scope(workspace_id):
        Memory.objects.within(workspace_id).filter(owner__in=owners).delete()


def checked_time(field: str, time: datetime) -> datetime:
    if time.utcoffset() is None:
        raise Invalid(field, "Give a time with its zone.")
    return time


def _note(kind: MemoryKind, key: str, text: str, known_at: datetime) -> Memory:
    time = checked_time("known_at", known_at)
    return Memory(kind=kind, key=checked_name("key", key), time=time, text=_required("text", text))


def _required(field: str, text: str) -> str:
    if not text.strip():
        raise Invalid(field, "This field is required.")
    return checked_text(field, text, MAX_TEXT)


def _outcome_fields(outcome: Outcome) -> dict[str, object]:
    return {
        "outcome": _required("outcome", outcome.text),
        "pnl": outcome.pnl,
        "outcome_time": checked_time("known_at", outcome.known_at),
    }


def _add(workspace_id: UUID, owner: UUID, rows: list[Memory]) -> None:
    for row in rows:
        row.workspace_id, row.owner = workspace_id, owner
    with workspace_scope(workspace_id):
        Memory.objects.bulk_create(rows, batch_size=500, ignore_conflicts=True)
