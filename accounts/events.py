"""Wake-ups through Redis. They go out only after commit, and losing one loses no state."""

import asyncio
import json
import logging
import math
import os
import threading
import time
from collections.abc import Callable
from functools import cache
from queue import SimpleQueue
from typing import Any
from uuid import UUID

from channels.layers import get_channel_layer
from django.db import transaction
from kombu.exceptions import OperationalError
from redis import RedisError

from accounts.log_context import log_ids

logger = logging.getLogger(__name__)

_PATIENCE_SECONDS = 1
_BURST_SECONDS = 0.05
_MOST_KEPT = 1_000
_failed_at = -math.inf


def group_of(workspace_id: UUID) -> str:
    return f"workspace.{workspace_id}"


def announce(workspace_id: UUID, topic: str, **details: Any) -> None:
    """Tell the workspace's open pages that something changed."""
    body = json.dumps({"topic": topic, **details})
    transaction.on_commit(lambda: _announcer(os.getpid()).add(group_of(workspace_id), body))


def enqueue(
    task: str, *ids: UUID | int, after_seconds: float = 0, queue: str | None = None
) -> None:
    """Wake a worker: any on the task's usual queue, or the one whose own `queue` is named.

    Messages carry ids only.
    """
    from celery import current_app

    arguments = [str(each) for each in ids]
    options: dict[str, Any] = {"countdown": after_seconds or None}
    if queue:
        options["queue"] = queue
    if request_id := log_ids().get("request_id"):
        options["headers"] = {"request_id": request_id}
    _after_commit(lambda: current_app.send_task(task, arguments, **options))


def _after_commit(send: Callable[[], object]) -> None:
    def attempt() -> None:
        global _failed_at
        # A kill wakes many workers, and must not wait for a hung Redis once for each.
        if time.monotonic() - _failed_at < _PATIENCE_SECONDS:
            return
        try:
            send()
        except (RedisError, OperationalError, OSError) as error:
            _failed_at = time.monotonic()
            logger.warning("Redis did not take a wake-up: %s", error)

    transaction.on_commit(attempt)


class _Announcer:
    """Sends from a thread of its own, over one connection, and repeats only once in a burst."""

    def __init__(self) -> None:
        self._unsent: SimpleQueue[tuple[str, str]] = SimpleQueue()
        threading.Thread(target=self._send_forever, name="announcer", daemon=True).start()

    def add(self, group: str, body: str) -> None:
        self._unsent.put((group, body))

    def _send_forever(self) -> None:
        layer, loop = get_channel_layer(), asyncio.new_event_loop()
        assert layer is not None
        burst: dict[tuple[str, str], None] = {}
        while True:
            if not burst:
                burst[self._unsent.get()] = None
            time.sleep(_BURST_SECONDS)
            burst |= dict.fromkeys(self._unsent.get() for _ in range(self._unsent.qsize()))
            try:
                for group, body in list(burst):
                    message = {"type": "announcement", "body": json.loads(body)}
                    sending = layer.group_send(group, message)
                    loop.run_until_complete(asyncio.wait_for(sending, _PATIENCE_SECONDS))
                    del burst[group, body]
            except Exception as error:  # The thread must live on.
                logger.warning("Redis did not take an announcement: %r", error)
                # A busy host must lose none. After a long outage, pages refetch as they reconnect.
                burst = dict.fromkeys(list(burst)[-_MOST_KEPT:])
                time.sleep(_PATIENCE_SECONDS)


@cache
def _announcer(pid: int) -> _Announcer:
    """One for each process, since a thread does not survive a fork."""
    return _Announcer()
