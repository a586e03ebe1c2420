from uuid import UUID

from celery import shared_task

from agents.personas import debates
from agents.runtime.tick import tick


@shared_task(name="agents.think")
def think(workspace_id: str, run_id: str, epoch: str) -> None:
    tick(UUID(workspace_id), UUID(run_id), int(epoch))


@shared_task(name="agents.debate")
def debate(workspace_id: str, debate_id: str) -> None:
    debates.hold_debate(UUID(workspace_id), UUID(debate_id))


@shared_task(name="agents.sweep_debates")
def sweep_debates() -> None:
    debates.sweep()
