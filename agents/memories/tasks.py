import threading

from celery import shared_task

from agents.memories.sweep import sweep

_sweeping = threading.Lock()


@shared_task(name="agents.remember")
def remember() -> None:
    # A long sweep must hold one of the worker's threads, and not all that the other sweeps need.
    if _sweeping.acquire(blocking=False):
        try:
            sweep()
        finally:
            _sweeping.release()
