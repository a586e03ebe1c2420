"""Checks on text that users supply."""

import json
import re
import sys
from typing import Any

from accounts.errors import Invalid
from accounts.limits import MAX_NAME, MAX_OBJECT_DEPTH

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_CONTROL = re.compile("[\x00-\x1f\x7f\x85\u2028\u2029]")


def field_name(given: str) -> str:
    """A key that a request made up, fit to name in the reply."""
    return ascii(given[:MAX_NAME])[1:-1]


def checked_text(field: str, text: str, most: int) -> str:
    if len(text) > most:
        raise Invalid(field, f"Use at most {most:,} characters, not {len(text):,}.")
    if _UNSTORABLE.search(text):
        raise Invalid(field, "Remove the NUL or other invalid character.")
    return text


def checked_name(field: str, text: str, most: int = MAX_NAME) -> str:
    name = checked_text(field, text.strip(), most)
    if not name:
        raise Invalid(field, "This field is required.")
    if _CONTROL.search(name):
        raise Invalid(field, "Use one line, with no control characters.")
    return name


def checked_json_object(field: str, value: Any, most: int = 20_000) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise Invalid(field, 'Give a JSON object, such as {"period": 20}.')
    check_json(field, value, most)
    return value


def check_json(field: str, value: Any, most: int) -> None:
    """That it is small and shallow, and that PostgreSQL and a float can hold all of it."""
    _check_nested(field, value, most, 0)
    checked_text(field, json.dumps(value, ensure_ascii=False), most)


def _check_nested(field: str, value: Any, most: int, depth: int) -> None:
    if depth > MAX_OBJECT_DEPTH:
        raise Invalid(field, f"Nest at most {MAX_OBJECT_DEPTH} levels deep.")
    if isinstance(value, str):
        checked_text(field, value, most)
    elif isinstance(value, int | float) and not abs(value) <= sys.float_info.max:
        raise Invalid(field, "Every number must be finite.")
    elif isinstance(value, dict | list):
        for item in (*value, *value.values()) if isinstance(value, dict) else value:
            _check_nested(field, item, most, depth + 1)
