"""A scheduler of which any number may run. Each turn of a task is sent by the first to reach it."""

import logging
from functools import cached_property
from typing import Any

import redis
from celery.beat import ScheduleEntry, Scheduler
from django.conf import settings

from accounts.cluster.workers import process_name

logger = logging.getLogger(__name__)

# Every beat reaches a crontab's turn in the same minute.
_CRONTAB_SECONDS = 50
_TAKE_TURN = """
    local last = redis.call('GET', KEYS[1])
    if last and last ~= ARGV[1] then return 0 end
    redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])
    return 1
"""


class SharedScheduler(Scheduler):
    """None is a leader, so nothing pauses when one dies. It keeps no file."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self.name = process_name()
        super().__init__(*args, **kwargs)

    def apply_entry(self, entry: ScheduleEntry, producer: Any = None) -> None:
        every = getattr(entry.schedule, "seconds", _CRONTAB_SECONDS)
        try:
            is_ours = self._take_turn([f"beat:{entry.name}"], [self.name, round(every * 1_000)])
        except redis.RedisError as error:
            logger.warning("Redis did not take the turn of %s: %s", entry.name, error)
            return
        if is_ours:
            super().apply_entry(entry, producer)

    @cached_property
    def _take_turn(self) -> Any:
        client = redis.from_url(settings.REDIS_URL, socket_timeout=2, socket_connect_timeout=2)
        return client.register_script(_TAKE_TURN)
