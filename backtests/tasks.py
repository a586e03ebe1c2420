from uuid import UUID

from celery import shared_task

from backtests.execution import execute
from backtests.sweep import sweep


@shared_task(name="backtests.run")
def run_backtest(workspace_id: str, backtest_id: str) -> None:
    execute(UUID(workspace_id), UUID(backtest_id))


@shared_task(name="backtests.run_persona")
def run_persona_backtest(workspace_id: str, backtest_id: str) -> None:
    """The same work under another name, which routes it to workers of its own."""
    execute(UUID(workspace_id), UUID(backtest_id))


@shared_task(name="backtests.sweep")
def sweep_backtests() -> None:
    sweep()
