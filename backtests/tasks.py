from uuid import UUID

from celery import shared_task

from backtests.deployment import ranges
from backtests.evolution import triggers
from backtests.evolution.journal import write_journal
from backtests.sweep import sweep
from backtests.turns.kinds import BACKTESTS, PERSONAS
from backtests.turns.taking import take_turn
from backtests.validation import lanes


def work_on_backtests(*sent_for: str) -> None:
    take_turn(BACKTESTS)


def work_on_persona_backtests(*sent_for: str) -> None:
    take_turn(PERSONAS)


# Whichever job a message was sent for, the worker takes the one whose turn it is.
for _name in ("backtests.run", "backtests.optimise", "backtests.evolve", "market.screen"):
    shared_task(name=_name)(work_on_backtests)
for _name in ("backtests.run_persona", "backtests.evolve_persona"):
    shared_task(name=_name)(work_on_persona_backtests)


@shared_task(name="backtests.sweep")
def sweep_backtests() -> None:
    sweep()
    lanes.sweep()
    triggers.rescue()


@shared_task(name="backtests.write_journal")
def write_daily_journal(workspace_id: str, agent_id: str) -> None:
    write_journal(UUID(workspace_id), UUID(agent_id))


@shared_task(name="backtests.watch_evolution")
def watch_evolution() -> None:
    triggers.watch()


@shared_task(name="backtests.watch_drift")
def watch_drift() -> None:
    ranges.watch()
