"""A cache that keeps its latest entries, since a venue lives as long as its worker."""

import threading
from typing import Generic, TypeVar

Key = TypeVar("Key")
Value = TypeVar("Value")

_REMEMBERED = 20_000


class Memory(Generic[Key, Value]):
    def __init__(self) -> None:
        self._entries: dict[Key, Value] = {}
        self._lock = threading.Lock()

    def get(self, key: Key) -> Value | None:
        return self._entries.get(key)

    def put(self, key: Key, value: Value) -> None:
        with self._lock:
            self._entries[key] = value
            if len(self._entries) > _REMEMBERED:
                del self._entries[next(iter(self._entries))]
