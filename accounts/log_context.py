"""The ids that each line of the log carries, of the work under way on this thread."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from types import MappingProxyType

_ids: ContextVar[Mapping[str, object]] = ContextVar("log_ids", default=MappingProxyType({}))


def log_ids() -> Mapping[str, object]:
    return _ids.get()


@contextmanager
def log_context(**ids: object) -> Iterator[None]:
    """None takes an id away. An error that leaves the block keeps them, for whoever logs it."""
    token = _ids.set({**_ids.get(), **ids})
    try:
        yield
    except Exception as error:
        vars(error).setdefault("log_ids", _ids.get())
        raise
    finally:
        _ids.reset(token)
