from uuid import UUID

from celery import shared_task

from accounts.events import enqueue
from agents.conversations import work
from agents.llm.turns import Turns

# Apart from the ticks' share, so that no amount of chatting holds up a running agent's.
_turns = Turns(3)


@shared_task(name="agents.converse")
def converse(workspace_id: str, task_id: str) -> None:
    ids = (UUID(workspace_id), UUID(task_id))
    with _turns.taken(workspace_id) as is_taken:
        work.work_on(*ids) if is_taken else enqueue("agents.converse", *ids, after_seconds=1)


@shared_task(name="agents.sweep_tasks")
def sweep_tasks() -> None:
    work.sweep()
