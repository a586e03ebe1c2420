from threading import Semaphore
from uuid import UUID

from celery import shared_task

from accounts.events import enqueue
from agents.personas import debates
from agents.runtime.tick import tick

# Of the worker's sixteen, so that one workspace's slow model does not hold up every other.
THREADS_PER_WORKSPACE = 6
_turns: dict[str, Semaphore] = {}


@shared_task(name="agents.think")
def think(workspace_id: str, run_id: str, epoch: str) -> None:
    ids = (UUID(workspace_id), UUID(run_id), int(epoch))
    turns = _turns.setdefault(workspace_id, Semaphore(THREADS_PER_WORKSPACE))
    if not turns.acquire(blocking=False):
        enqueue("agents.think", *ids, after_seconds=1)
        return
    try:
        tick(*ids)
    finally:
        turns.release()


@shared_task(name="agents.debate")
def debate(workspace_id: str, debate_id: str) -> None:
    debates.hold_debate(UUID(workspace_id), UUID(debate_id))


@shared_task(name="agents.sweep_debates")
def sweep_debates() -> None:
    debates.sweep()
