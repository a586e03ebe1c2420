"""Gives memories their vectors, after they were stored."""

import random
import time
from collections import deque
from uuid import UUID

from django.db.models import QuerySet

from accounts.events import announce
from accounts.tenancy import Crossing, across_workspaces, workspace_scope
from memory import encoder
from memory.models import Memory

_TURN = 20


def embed_missing(workspace_id: UUID, memories: QuerySet[Memory], most: int | None = None) -> int:
    """Newest first, and how many. No transaction of its own is open while the model works."""
    with workspace_scope(workspace_id):
        missing = memories.filter(embedding=None).order_by("-id")
        rows = list(missing.values_list("id", "text", "reasoning")[:most])
    for memory_id, text, reasoning in rows:
        vector = encoder.embed(f"{text}\n{reasoning}")
        with workspace_scope(workspace_id):
            Memory.objects.filter(pk=memory_id).update(embedding=vector)
    return len(rows)


def embed_backlog(seconds: float) -> None:
    """Workspaces take turns, in a random order, so that one's backlog holds up no other."""
    with across_workspaces(Crossing.SCHEDULER):
        missing = Memory.objects.filter(embedding=None).values_list("workspace_id", flat=True)
        waiting = list(missing.distinct())
    if not waiting:
        return
    encoder.loaded_model()
    turns, served = deque(random.sample(waiting, len(waiting))), set()
    deadline = time.monotonic() + seconds
    while turns and time.monotonic() < deadline:
        workspace_id = turns.popleft()
        served.add(workspace_id)
        if embed_missing(workspace_id, Memory.objects.within(workspace_id), _TURN) == _TURN:
            turns.append(workspace_id)
    for workspace_id in served:
        announce(workspace_id, "memory")
