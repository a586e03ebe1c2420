"""A routine's typed parameters, which are read from its `run` without running anything."""

import ast
import json
import warnings
from typing import Any

from accounts.errors import Invalid
from agents.checks import syntax_problem
from agents.parameters import MAX_PARAMETERS, BadParameter, Parameter

MARKET = "market"
_TYPES = {"int": int, "float": float, "bool": bool, "str": str}


def parameters_of(code: str) -> dict[str, Parameter]:
    """Raises Invalid."""
    arguments = _arguments_of_run(code)
    _, *positional = (*arguments.posonlyargs, *arguments.args)
    defaults = [*[None] * (1 + len(positional)), *arguments.defaults][::-1][: len(positional)][::-1]
    named = zip([*positional, *arguments.kwonlyargs], defaults + arguments.kw_defaults, strict=True)
    found = {each.arg: _parameter(each, default) for each, default in named if each.arg != MARKET}
    if len(found) > MAX_PARAMETERS:
        raise Invalid("code", f"run takes at most {MAX_PARAMETERS} parameters.")
    return found


def takes_market(code: str) -> bool:
    arguments = _arguments_of_run(code)
    return any(each.arg == MARKET for each in (*arguments.args[1:], *arguments.kwonlyargs))


def _arguments_of_run(code: str) -> ast.arguments:
    if problem := syntax_problem(code):
        raise Invalid("code", problem)
    with warnings.catch_warnings(action="ignore"):
        body = ast.parse(code).body
    for node in reversed(body):
        if isinstance(node, ast.FunctionDef) and node.name == "run":
            if node.args.args and not node.args.posonlyargs:
                return node.args
            break
    raise Invalid("code", "A routine must define run(bars, ...).")


def _parameter(argument: ast.arg, node: ast.expr | None) -> Parameter:
    name = argument.arg
    try:
        default = _plain(node)
        choices = _choices(argument.annotation)
        kind: Any = type(default)
        if choices is None and argument.annotation:
            kind = _TYPES[ast.unparse(argument.annotation)]
        if kind not in _TYPES.values():
            raise KeyError
    except (KeyError, ValueError, TypeError, OverflowError):
        raise Invalid(
            "code",
            f"Give the parameter {name} a plain default, and one of the types "
            f"{', '.join(_TYPES)} or Literal[...] (line {argument.lineno}).",
        ) from None
    try:
        # The kind follows the default, so a float's default of 2 must not make it whole.
        default = Parameter(name, kind(), choices=choices).checked(default)
    except BadParameter as error:
        raise Invalid("code", f"The default of {name} {error.cause}.") from None
    return Parameter(name, kind(default), choices=choices)


def _choices(annotation: ast.expr | None) -> list[object] | None:
    if isinstance(annotation, ast.Subscript) and ast.unparse(annotation.value).endswith("Literal"):
        listed = _plain(annotation.slice)
        return listed if isinstance(listed, list) else [listed]
    return None


def _plain(node: ast.expr | None) -> object:
    if node is None:
        raise ValueError
    text = json.dumps(ast.literal_eval(node), allow_nan=False, ensure_ascii=False)
    return json.loads(text.encode())
