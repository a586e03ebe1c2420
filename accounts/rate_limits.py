"""Counts attempts in Redis, for all web servers. While that is down, each counts on its own.

A window opens with its first attempt, and refused attempts do not prolong it.
"""

import logging
import math
import threading
import time
from collections import OrderedDict
from contextlib import suppress
from functools import cache
from ipaddress import IPv6Address, ip_address, ip_network

import redis
from django.conf import settings
from django.http import HttpRequest
from redis.backoff import NoBackoff
from redis.retry import Retry

from accounts.errors import TooMany
from accounts.rates import Limit
from accounts.secrets import digest_of

logger = logging.getLogger(__name__)

_PATIENCE_SECONDS = 1
_REST_SECONDS = 5
_MOST_LOCAL_WINDOWS = 50_000
_ADD = """
local count = redis.call('INCRBY', KEYS[1], ARGV[1])
if count <= 0 then redis.call('DEL', KEYS[1])
elseif redis.call('PTTL', KEYS[1]) < 0 then redis.call('EXPIRE', KEYS[1], ARGV[2]) end
return {count, redis.call('PTTL', KEYS[1])}
"""


def spend(limit: Limit, who: object) -> None:
    """Counts one attempt, and raises TooMany if it is over the limit."""
    if rate := settings.RATE_LIMITS[limit.name]:
        count, seconds_left = _counter().add(_key(limit, who), 1, rate.seconds)
        if count > rate.most:
            wait = max(1, math.ceil(seconds_left))
            raise TooMany(f"Too many {limit.counted}. Try again in {_in_words(wait)}.", wait)


def refund(limit: Limit, who: object) -> None:
    """For a limit on failures. Spending first keeps parallel guesses within it."""
    if rate := settings.RATE_LIMITS[limit.name]:
        _counter().add(_key(limit, who), -1, rate.seconds)


def forget(limit: Limit, who: object) -> None:
    _counter().forget(_key(limit, who))


def address_of(request: HttpRequest) -> str:
    return network_of(request.META.get("REMOTE_ADDR", ""))


def network_of(host: str) -> str:
    """What counts as one address. An IPv6 client has a whole /64 to choose from."""
    with suppress(ValueError):
        if isinstance(address := ip_address(host), IPv6Address):
            return str(address.ipv4_mapped or ip_network((int(address), 64), strict=False))
    return host


def _key(limit: Limit, who: object) -> str:
    # Hashed, so that Redis holds no token or email address.
    return f"limit:{limit.name}:{digest_of(str(who))}"


def _in_words(seconds: int) -> str:
    count, unit = (seconds, "second") if seconds < 120 else (math.ceil(seconds / 60), "minute")
    return f"{count} {unit}{'s' * (count != 1)}"


class _Counter:
    def __init__(self, url: str) -> None:
        self._redis = redis.from_url(
            url,
            socket_timeout=_PATIENCE_SECONDS,
            socket_connect_timeout=_PATIENCE_SECONDS,
            # Once more, for a connection that a restart of Redis has broken.
            retry=Retry(NoBackoff(), 1, (redis.ConnectionError,)),
        )
        self._add = self._redis.register_script(_ADD)
        self._failed_at = -math.inf
        self._lock = threading.Lock()
        self._windows: OrderedDict[str, tuple[int, float]] = OrderedDict()

    def add(self, key: str, amount: int, seconds: int) -> tuple[int, float]:
        """The window's new count, and the seconds that it has left."""
        # So that a hung Redis delays one request now and then, and not all of them.
        if time.monotonic() - self._failed_at > _REST_SECONDS:
            try:
                count, milliseconds = self._add([key], [amount, seconds])
                return count, milliseconds / 1000
            except redis.RedisError as error:
                self._failed_at = time.monotonic()
                logger.warning("This server counts rate limits alone, without Redis: %s", error)
        return self._add_locally(key, amount, seconds)

    def forget(self, key: str) -> None:
        with self._lock:
            self._windows.pop(key, None)
        with suppress(redis.RedisError):
            self._redis.delete(key)

    def _add_locally(self, key: str, amount: int, seconds: int) -> tuple[int, float]:
        with self._lock:
            now = time.monotonic()
            count, end = self._windows.pop(key, (0, now))
            if end <= now:
                count, end = 0, now + seconds
            if count + amount > 0:
                self._windows[key] = count + amount, end
            if len(self._windows) > _MOST_LOCAL_WINDOWS:
                self._windows.popitem(last=False)
            return count + amount, end - now


def _counter() -> _Counter:
    return _counter_at(settings.REDIS_URL)


_counter_at = cache(_Counter)
