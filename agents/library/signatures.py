"""Describes a custom indicator as the catalogue does a built-in one, without running it."""

import ast
import math
from contextlib import suppress

from agents.library.needs import parsed
from agents.sandbox.untrusted import clean_text
from augy_indicators.catalogue import BAR_FIELDS, Indicator


def function_in(code: str, name: str) -> ast.FunctionDef | None:
    functions = (each for each in reversed(parsed(code).body) if isinstance(each, ast.FunctionDef))
    return next((each for each in functions if each.name == name), None)


def described(name: str, code: str) -> Indicator:
    """Its inputs are the arguments that are named for a list of bars' fields, or have no default.

    Its outputs are known only once it has run.
    """
    function = function_in(code, name)
    assert function is not None, "an indicator is not saved without its function"
    arguments = function.args
    positional = [*arguments.posonlyargs, *arguments.args]
    missing = [None] * (len(positional) - len(arguments.defaults))
    defaults = [*missing, *arguments.defaults, *arguments.kw_defaults]
    inputs, parameters = [], {}
    for argument, default in zip([*positional, *arguments.kwonlyargs], defaults, strict=True):
        if default is None or argument.arg in BAR_FIELDS:
            inputs.append(argument.arg)
        elif (number := _number(default)) is not None:
            parameters[argument.arg] = number
    summary = clean_text(ast.get_docstring(function) or "", 200).partition("\n")[0]
    return Indicator(name, tuple(inputs), parameters, (name,), not _is_overlay(code), summary)


def _number(node: ast.expr) -> float | None:
    with suppress(ValueError, TypeError, OverflowError, RecursionError):
        value: float = ast.literal_eval(node)
        if type(value) in (int, float) and math.isfinite(value):
            return value
    return None


def _is_overlay(code: str) -> bool:
    for statement in parsed(code).body:
        match statement:
            case ast.Assign([ast.Name("OVERLAY")], ast.Constant(True)):
                return True
    return False
