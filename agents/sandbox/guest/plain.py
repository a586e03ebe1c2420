"""Reduces what an agent returns to JSON's types."""

import numbers
from collections.abc import Collection, Mapping
from itertools import islice
from typing import Any

from agents.sandbox.guest.wire import MAX_STATE_BYTES

_MAX_DEPTH = 20
_MAX_SIGNAL_KEYS = 16
_MAX_SIGNAL_TEXT = 500
_MAX_INTEGER = 2**63


class StateTooLarge(Exception):
    pass


def plain_signal(signal: Any) -> Any:
    if type(signal) is dict and len(signal) <= _MAX_SIGNAL_KEYS:
        for key, value in signal.items():
            is_plain = type(value) is float or (type(value) is str and len(value) < 100)
            if not is_plain or type(key) is not str or len(key) > 40:
                break
        else:
            return signal.copy()
    if not isinstance(signal, Mapping):
        return _short(signal)
    # The keys that matter come first, however many others there are.
    keys = signal if len(signal) <= _MAX_SIGNAL_KEYS else sorted(signal, key=_is_foreign)
    return {str(key)[:40]: _short(signal[key]) for key in islice(keys, _MAX_SIGNAL_KEYS)}


def plain_state(state: Any) -> Any:
    """Raises StateTooLarge early, so that a huge state costs no more than a large one."""
    room = MAX_STATE_BYTES

    def reduce(value: Any, depth: int) -> Any:
        nonlocal room
        room -= 2 + (len(value) if isinstance(value, str) else 1)
        if room < 0:
            raise StateTooLarge
        if isinstance(value, str | bytes) or not isinstance(value, Collection):
            return _scalar(value)
        if depth == _MAX_DEPTH:
            return "..."
        if hasattr(value, "items"):
            return {str(_scalar(key)): reduce(item, depth + 1) for key, item in value.items()}
        if getattr(value, "ndim", 1) == 0:
            return _scalar(value)
        return [reduce(item, depth + 1) for item in value]

    return reduce(state, 0)


def _is_foreign(key: Any) -> bool:
    from brokers.core.intents import SIGNAL_KEYS

    return key not in SIGNAL_KEYS


def _short(value: Any) -> Any:
    value = _scalar(value)
    return value[:_MAX_SIGNAL_TEXT] if isinstance(value, str) else value


def _scalar(value: Any) -> Any:
    if value is None or isinstance(value, bool | float | str):
        return value
    if isinstance(value, numbers.Integral):
        whole = int(value)
        if abs(whole) < _MAX_INTEGER:
            return whole
        return float(whole) if whole.bit_length() < 1024 else float("inf")
    if isinstance(value, numbers.Number) and not isinstance(value, complex):
        return float(value)  # type: ignore[arg-type]
    if hasattr(value, "isoformat"):
        return str(value.isoformat())
    if getattr(value, "ndim", None) == 0 and hasattr(value, "item"):
        return _scalar(value.item())
    return repr(value)
