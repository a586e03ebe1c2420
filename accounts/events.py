"""Wake-ups through Redis. They go out only after commit, and losing one loses no state."""

import logging
from collections.abc import Callable
from typing import Any
from uuid import UUID

from asgiref.sync import async_to_sync
from channels.layers import get_channel_layer
from django.db import transaction
from kombu.exceptions import OperationalError
from redis import RedisError

logger = logging.getLogger(__name__)


def group_of(workspace_id: UUID) -> str:
    return f"workspace.{workspace_id}"


def announce(workspace_id: UUID, topic: str, **details: Any) -> None:
    """Tell the workspace's open pages that something changed."""
    layer = get_channel_layer()
    assert layer is not None
    message = {"type": "announcement", "body": {"topic": topic, **details}}
    _after_commit(lambda: async_to_sync(layer.group_send)(group_of(workspace_id), message))


def enqueue(task: str, *ids: UUID | int) -> None:
    """Wake a worker. Messages carry ids only."""
    from celery import current_app

    _after_commit(lambda: current_app.send_task(task, [str(each) for each in ids]))


def _after_commit(send: Callable[[], object]) -> None:
    def attempt() -> None:
        try:
            send()
        except (RedisError, OperationalError, OSError) as error:
            logger.warning("Redis did not take a wake-up: %s", error)

    transaction.on_commit(attempt)
