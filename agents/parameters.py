"""The parameters that an agent declares in `Agent.params`. They are parsed, and never run."""

import ast
import json
import reprlib
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from agents.sandbox.errors import AgentError

MAX_PARAMETERS = 100
_KEYS = ("default", "min", "max", "step", "choices", "help")
_KINDS = {bool: "boolean", int: "integer", float: "number", str: "text"}
_WANTED = {
    "boolean": "true or false",
    "integer": "a whole number",
    "number": "a number",
    "text": "text",
}
_LARGEST = 1e300


class BadDeclaration(AgentError):
    def __init__(self, cause: str, line: int) -> None:
        super().__init__(f"Agent.params: {cause} (line {line}).")
        self.line = line


class BadParameter(AgentError):
    def __init__(self, name: str, cause: str) -> None:
        super().__init__(f"The parameter {name} {cause}.")
        self.cause = cause


@dataclass(frozen=True)
class Parameter:
    """`step` suggests a spacing to forms and searches. Values between steps are allowed."""

    name: str
    default: Any
    min: float | None = None
    max: float | None = None
    step: float | None = None
    choices: list[Any] | None = None
    help: str = ""

    @property
    def kind(self) -> str:
        """boolean, integer, number, text, or json for any other default."""
        kind = _KINDS.get(type(self.default), "json")
        others = (self.min, self.max, self.step, *(self.choices or ()))
        return "number" if kind == "integer" and float in map(type, others) else kind

    def checked(self, value: Any) -> Any:
        if self.choices is not None:
            for choice in self.choices:
                if choice == value and isinstance(choice, bool) == isinstance(value, bool):
                    return choice
            raise self._refusal(f"one of {', '.join(map(_shown, self.choices))}", value)
        kind = self.kind
        if kind in ("integer", "number"):
            return self._checked_number(value)
        if kind != "json" and _KINDS.get(type(value)) != kind:
            raise self._refusal(_WANTED[kind], value)
        return value

    def _checked_number(self, value: Any) -> Any:
        is_whole = self.kind == "integer"
        if not _is_number(value) or (is_whole and value != int(value)):
            raise self._refusal(_WANTED[self.kind], value)
        if self.min is not None and value < self.min:
            raise self._refusal(f"at least {self.min}", value)
        if self.max is not None and value > self.max:
            raise self._refusal(f"at most {self.max}", value)
        return int(value) if is_whole else value

    def _refusal(self, wanted: str, value: Any) -> BadParameter:
        return BadParameter(self.name, f"must be {wanted}, not {_shown(value)}")


@dataclass
class Declaration:
    parameters: dict[str, Parameter] = field(default_factory=dict)
    # Where `params` holds something computed. An agent may use that itself, so it is no error.
    unread_lines: list[int] = field(default_factory=list)


def read_declaration(code: str) -> Declaration:
    """Raises BadDeclaration. Code that does not parse declares nothing."""
    found, node = Declaration(), _params_node(code)
    if not isinstance(node, ast.Dict):
        return Declaration(unread_lines=[node.lineno] if node else [])
    if len(node.keys) > MAX_PARAMETERS:
        raise BadDeclaration(f"declare at most {MAX_PARAMETERS} parameters", node.lineno)
    for key, value in zip(node.keys, node.values, strict=True):
        name, is_described = _text(key), _is_description(value)
        try:
            literal = _literal(value)
        except ValueError:
            if is_described:
                cause = "write plain values, with no names or arithmetic"
                raise BadDeclaration(cause, value.lineno) from None
            name = ""
        if not name:
            found.unread_lines.append(value.lineno)
            continue
        try:
            found.parameters[name] = _parameter(
                name, literal if is_described else {"default": literal}
            )
        except ValueError as error:
            raise BadDeclaration(f"{name} {error}", value.lineno) from None
    return found


def declared(code: str) -> dict[str, Parameter]:
    """For forms and listings, where a faulty declaration counts as none."""
    try:
        return read_declaration(code).parameters
    except BadDeclaration:
        return {}


def resolve(code: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """`context["params"]`: the declared ones, checked or at their defaults, and any others."""
    own = {
        name: parameter.checked(given.get(name, parameter.default))
        for name, parameter in read_declaration(code).parameters.items()
    }
    return own | {name: value for name, value in given.items() if name not in own}


def _params_node(code: str) -> ast.expr | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(code)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    classes = {each.name: each for each in module.body if isinstance(each, ast.ClassDef)}
    waiting = ["Agent"]
    while waiting:
        if (owner := classes.pop(waiting.pop(), None)) is None:
            continue
        for statement in reversed(owner.body):
            match statement:
                case ast.Assign([ast.Name("params")]) | ast.AnnAssign(ast.Name("params")):
                    return statement.value
        waiting += [base.id for base in reversed(owner.bases) if isinstance(base, ast.Name)]
    return None


def _text(node: ast.expr | None) -> str:
    value = node.value if isinstance(node, ast.Constant) else None
    return value if isinstance(value, str) and value.isprintable() else ""


def _is_description(node: ast.expr) -> bool:
    keys = set(map(_text, node.keys)) if isinstance(node, ast.Dict) else set()
    return "default" in keys or (bool(keys) and keys <= set(_KEYS))


def _literal(node: ast.expr) -> Any:
    """As it would come back from JSON, since that is how parameters are stored and sent."""
    try:
        text = json.dumps(ast.literal_eval(node), allow_nan=False, ensure_ascii=False)
    except (TypeError, RecursionError, MemoryError, OverflowError) as error:
        raise ValueError from error
    if "\\u0000" in text:
        raise ValueError
    return json.loads(text.encode())


def _parameter(name: str, described: dict[str, Any]) -> Parameter:
    if unknown := described.keys() - _KEYS:
        raise ValueError(f"has the key {_shown(min(unknown))}; use {', '.join(_KEYS)}")
    if "default" not in described:
        raise ValueError("needs a default")
    parameter = Parameter(name, **described)
    for key in ("min", "max", "step"):
        if (bound := described.get(key)) is not None and not (
            _is_number(bound) and _is_number(parameter.default)
        ):
            raise ValueError(f"has a {key}, so that and its default must be numbers")
    if parameter.step is not None and parameter.step <= 0:
        raise ValueError("needs a step above 0")
    if not isinstance(parameter.help, str):
        raise ValueError("needs text as its help")
    if parameter.choices is not None and not (
        isinstance(parameter.choices, list) and parameter.choices
    ):
        raise ValueError("needs a list as its choices, with at least one")
    try:
        return replace(parameter, default=parameter.checked(parameter.default))
    except BadParameter as error:
        raise ValueError(f"has a default that {error.cause}") from None


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < _LARGEST


def _shown(value: Any) -> str:
    return json.dumps(value) if value is None or isinstance(value, bool) else reprlib.repr(value)
