"""Checks on what a user saves in an agent. None of them runs its code."""

import ast
import warnings
from collections.abc import Mapping
from typing import Any

from accounts.errors import Invalid
from accounts.text import checked_text
from brokers.core.terms import InvalidSetting, Terms

MAX_CODE_LENGTH = 200_000


def checked_code(code: str) -> str:
    code = checked_text("code", code, MAX_CODE_LENGTH).removeprefix("\ufeff")
    if not code.strip():
        raise Invalid("code", "The code is empty. It must define a class named Agent.")
    return code.replace("\r\n", "\n")


def syntax_problem(code: str) -> str:
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(code)
    except SyntaxError as error:
        source = (error.text or "").strip()[:200]
        return f"{type(error).__name__}: {error.msg} (line {error.lineno})\n    {source}".strip()
    except (RecursionError, MemoryError):
        return "The code is nested too deeply to parse."
    return ""


def checked_terms(settings: Mapping[str, Any]) -> Terms:
    try:
        return Terms.parse(settings)
    except InvalidSetting as error:
        raise Invalid(error.name, f"{error}.") from None


def merged_settings(old: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """A change to None returns that setting to its default."""
    chosen = {name: value for name, value in {**old, **changes}.items() if value is not None}
    checked = checked_terms(chosen).to_json()
    return {name: checked[name] for name in chosen}
