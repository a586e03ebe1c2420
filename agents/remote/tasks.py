from uuid import UUID

from celery import shared_task

from agents.remote import confirming


@shared_task(name="agents.call_remote")
def call_remote(workspace_id: str, request_id: str) -> None:
    confirming.make_call(UUID(workspace_id), UUID(request_id))


@shared_task(name="agents.sweep_calls")
def sweep_calls() -> None:
    confirming.sweep()
