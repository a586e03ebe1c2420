from celery import shared_task

from accounts.locks import sweep_turn
from agents.memories.sweep import sweep
from agents.runtime.feeds import ticks_come_first


@shared_task(name="agents.remember")
def remember() -> None:
    # A long sweep must hold one of the worker's threads, and not all that the other sweeps need.
    with sweep_turn("remember") as is_ours:
        if is_ours and not ticks_come_first():
            sweep()
