from uuid import UUID

from celery import shared_task

from agents.playbooks import dry_runs


@shared_task(name="agents.dry_run")
def dry_run(workspace_id: str, session_id: str) -> None:
    dry_runs.hold_dry_run(UUID(workspace_id), UUID(session_id))


@shared_task(name="agents.sweep_dry_runs")
def sweep_dry_runs() -> None:
    dry_runs.sweep()
