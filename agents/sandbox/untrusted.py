"""Makes what the guest sent safe to store and show."""

import json
import math
import re
from typing import Any

_MAX_DEPTH = 24
# PostgreSQL stores neither NUL nor half a surrogate pair, and a terminal obeys escape codes.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def clean_text(text: object, most: int | None = None) -> str:
    return _UNPRINTABLE.sub("\ufffd", str(text)[:most].replace("\r\n", "\n"))


def parse_state(text: str) -> dict[str, Any]:
    state = _clean(json.loads(text), 0)
    if not isinstance(state, dict):
        raise ValueError("a state is a dict")
    return state


def _clean(value: Any, depth: int) -> Any:
    if depth > _MAX_DEPTH:
        raise ValueError("nested too deeply")
    if isinstance(value, dict):
        return {clean_text(key): _clean(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list):
        return [_clean(item, depth + 1) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return clean_text(value) if isinstance(value, str) else value
