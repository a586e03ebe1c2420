from uuid import UUID

from celery import shared_task

from accounts.events import enqueue
from agents.llm.turns import Turns
from agents.personas import debates
from agents.runtime.tick import tick

# Of the worker's sixteen.
THREADS_PER_WORKSPACE = 6
_turns = Turns(THREADS_PER_WORKSPACE)


@shared_task(name="agents.think")
def think(workspace_id: str, run_id: str, epoch: str) -> None:
    ids = (UUID(workspace_id), UUID(run_id), int(epoch))
    with _turns.taken(workspace_id) as is_taken:
        tick(*ids) if is_taken else enqueue("agents.think", *ids, after_seconds=1)


@shared_task(name="agents.debate")
def debate(workspace_id: str, debate_id: str) -> None:
    debates.hold_debate(UUID(workspace_id), UUID(debate_id))


@shared_task(name="agents.sweep_debates")
def sweep_debates() -> None:
    debates.sweep()
