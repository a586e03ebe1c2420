"""Checks on what a user saves in an agent. None of them runs its code."""

import ast
import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple

from accounts.errors import Conflict, Invalid
from accounts.text import checked_json_object, checked_text
from agents.parameters import BadDeclaration, BadParameter, declared, read_declaration, resolve
from brokers.core.terms import InvalidSetting, Terms

MAX_CODE_LENGTH = 200_000


def checked_code(code: str) -> str:
    code = checked_text("code", code, MAX_CODE_LENGTH).removeprefix("\ufeff")
    if not code.strip():
        raise Invalid("code", "The code is empty. It must define a class named Agent.")
    return code.replace("\r\n", "\n")


class Problem(NamedTuple):
    message: str
    line: int
    column: int = 1
    severity: str = "error"


def syntax_error(code: str) -> Problem | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(code)
    except SyntaxError as error:
        return Problem(f"{type(error).__name__}: {error.msg}", error.lineno or 1, error.offset or 1)
    except (RecursionError, MemoryError):
        return Problem("The code is nested too deeply to parse", 1)
    return None


def syntax_problem(code: str) -> str:
    if (error := syntax_error(code)) is None:
        return ""
    source = "".join(code.split("\n")[error.line - 1 : error.line]).strip()[:200]
    return f"{error.message} (line {error.line})\n    {source}".strip()


def problems_in(code: str) -> list[Problem]:
    """In its syntax, or in its declaration of parameters."""
    if error := syntax_error(code):
        return [error]
    try:
        lines = read_declaration(code).unread_lines
    except BadDeclaration as fault:
        return [Problem(fault.message, fault.line)]
    unread = "This is no plain value in a dict literal, so it declares no parameter."
    return [Problem(unread, line, severity="warning") for line in lines]


def code_problem(code: str) -> str:
    """Why it could not run with any parameters, as far as reading it shows."""
    try:
        read_declaration(code)
    except BadDeclaration as fault:
        return fault.message
    return syntax_problem(code)


def checked_params(code: str, params: Any) -> dict[str, Any]:
    """To be saved, so without the defaults. A fault in the code is no reason to refuse them."""
    parameters = declared(code)
    try:
        return {
            name: parameters[name].checked(value) if name in parameters else value
            for name, value in checked_json_object("params", params).items()
        }
    except BadParameter as error:
        raise Invalid("params", error.message) from None


def params_to_run(code: str, params: Mapping[str, Any]) -> dict[str, Any]:
    try:
        return resolve(code, params)
    except BadParameter as error:
        raise Invalid("params", error.message) from None
    except BadDeclaration as fault:
        raise Conflict(fault.message) from None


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
