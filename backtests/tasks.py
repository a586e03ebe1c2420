from uuid import UUID

from celery import shared_task

from backtests.deployment import ranges
from backtests.evolution import triggers
from backtests.evolution.cycle import run_cycle
from backtests.evolution.journal import write_journal
from backtests.execution import execute
from backtests.sweep import sweep
from backtests.validation import lanes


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
    lanes.sweep()
    triggers.rescue()


@shared_task(name="backtests.optimise")
def optimise(workspace_id: str, optimisation_id: str) -> None:
    lanes.take_turn(UUID(workspace_id), UUID(optimisation_id))


@shared_task(name="backtests.evolve")
def evolve(workspace_id: str, cycle_id: str) -> None:
    run_cycle(UUID(workspace_id), UUID(cycle_id))


@shared_task(name="backtests.evolve_persona")
def evolve_persona(workspace_id: str, cycle_id: str) -> None:
    run_cycle(UUID(workspace_id), UUID(cycle_id))


@shared_task(name="backtests.write_journal")
def write_daily_journal(workspace_id: str, agent_id: str) -> None:
    write_journal(UUID(workspace_id), UUID(agent_id))


@shared_task(name="backtests.watch_evolution")
def watch_evolution() -> None:
    triggers.watch()


@shared_task(name="backtests.watch_drift")
def watch_drift() -> None:
    ranges.watch()
