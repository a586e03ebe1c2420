"""Checks on text that users supply."""

import json
import re
from typing import Any

from accounts.errors import Invalid

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_CONTROL = re.compile("[\x00-\x1f\x7f\x85\u2028\u2029]")
_MAX_JSON_DEPTH = 10


def checked_text(field: str, text: str, most: int) -> str:
    if len(text) > most:
        raise Invalid(field, f"Use at most {most:,} characters, not {len(text):,}.")
    if _UNSTORABLE.search(text):
        raise Invalid(field, "Remove the NUL or other invalid character.")
    return text


def checked_name(field: str, text: str, most: int = 100) -> str:
    name = checked_text(field, text.strip(), most)
    if not name:
        raise Invalid(field, "This field is required.")
    if _CONTROL.search(name):
        raise Invalid(field, "Use one line, with no control characters.")
    return name


def checked_json_object(field: str, value: Any, most: int = 20_000) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise Invalid(field, 'Give a JSON object, such as {"period": 20}.')
    _check_nested(field, value, most, 0)
    try:
        checked_text(field, json.dumps(value, allow_nan=False, ensure_ascii=False), most)
    except ValueError:
        raise Invalid(field, "Every number must be finite.") from None
    return value


def _check_nested(field: str, value: Any, most: int, depth: int) -> None:
    if depth > _MAX_JSON_DEPTH:
        raise Invalid(field, f"Nest at most {_MAX_JSON_DEPTH} levels deep.")
    if isinstance(value, str):
        checked_text(field, value, most)
    elif isinstance(value, dict | list):
        for item in (*value, *value.values()) if isinstance(value, dict) else value:
            _check_nested(field, item, most, depth + 1)
