"""Wake-ups through Redis. They go out only after commit, and losing one loses no state."""

import asyncio
import logging
import math
import time
from collections.abc import Callable
from typing import Any
from uuid import UUID

from asgiref.sync import async_to_sync
from channels.layers import get_channel_layer
from django.db import transaction
from kombu.exceptions import OperationalError
from redis import RedisError

logger = logging.getLogger(__name__)

_PATIENCE_SECONDS = 1
_failed_at = -math.inf


def group_of(workspace_id: UUID) -> str:
    return f"workspace.{workspace_id}"


def announce(workspace_id: UUID, topic: str, **details: Any) -> None:
    """Tell the workspace's open pages that something changed."""
    layer = get_channel_layer()
    assert layer is not None
    message = {"type": "announcement", "body": {"topic": topic, **details}}

    async def send() -> None:
        await asyncio.wait_for(layer.group_send(group_of(workspace_id), message), _PATIENCE_SECONDS)

    _after_commit(async_to_sync(send))


def enqueue(task: str, *ids: UUID | int, after_seconds: float = 0) -> None:
    """Wake a worker. Messages carry ids only."""
    from celery import current_app

    arguments = [str(each) for each in ids]
    _after_commit(lambda: current_app.send_task(task, arguments, countdown=after_seconds or None))


def _after_commit(send: Callable[[], object]) -> None:
    def attempt() -> None:
        global _failed_at
        # A kill announces many things, and must not wait for a hung Redis once for each.
        if time.monotonic() - _failed_at < _PATIENCE_SECONDS:
            return
        try:
            send()
        except (RedisError, OperationalError, OSError) as error:
            _failed_at = time.monotonic()
            logger.warning("Redis did not take a wake-up: %s", error)

    transaction.on_commit(attempt)
