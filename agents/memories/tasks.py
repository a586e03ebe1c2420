import threading

from celery import shared_task

from agents.memories.sweep import sweep
from agents.runtime.feeds import ticks_come_first

_sweeping = threading.Lock()


@shared_task(name="agents.remember")
def remember() -> None:
    # A long sweep must hold one of the worker's threads, and not all that the other sweeps need.
    if not ticks_come_first() and _sweeping.acquire(blocking=False):
        try:
            sweep()
        finally:
            _sweeping.release()
