"""One `orders` worker holds every connection to a real broker, and the others stand by.

They are not shared out, because brokers count requests by address, application and login, and the
pacing that keeps within those limits is one process's.
"""

import math
import threading
import time
from collections.abc import Callable, Hashable

from celery import current_task

from accounts.cluster import duties
from accounts.cluster.workers import SILENCE_SECONDS, process_name
from accounts.events import enqueue
from accounts.threads import Threads
from brokers.linked.connections import disconnect_all
from market.downloads.tasks import download_threads

DUTY = "brokers"
# A broker that hangs takes these threads, and none that a paper order needs.
broker_threads = Threads(32, "broker call")
# We let go this long before another worker may take over.
_MARGIN_SECONDS = 1
_held_until = -math.inf


def on_the_holder(threads: Threads, work: Callable[..., object], *ids: Hashable) -> None:
    """For a task: does its work on these threads, or else passes its message to the holder."""
    if (holder := renew()) == process_name():
        threads.submit(_while_held, work, *ids)
    else:
        enqueue(current_task.name, *current_task.request.args or (), queue=holder)


def renew() -> str:
    """Keeps the duty, or takes it if it is free. Gives its holder."""
    global _held_until
    asked = time.monotonic()
    holder = duties.ask_for(DUTY, SILENCE_SECONDS)
    if holder == process_name():
        _held_until = asked + SILENCE_SECONDS - _MARGIN_SECONDS
    return holder


def is_held_here() -> bool:
    return time.monotonic() < _held_until


def let_go_when_it_lapses() -> None:
    """On a thread that waits for no server, since being cut off from them is why it lapses."""

    def watch() -> None:
        while True:
            time.sleep(_MARGIN_SECONDS / 2)
            if not is_held_here():
                disconnect_all()

    threading.Thread(target=watch, name="holder", daemon=True).start()


def hand_over() -> None:
    global _held_until
    broker_threads.finish()
    download_threads.finish()
    _held_until = -math.inf
    disconnect_all()
    duties.give_up(DUTY)


def _while_held(work: Callable[..., object], *ids: Hashable) -> None:
    if is_held_here():
        work(*ids)
