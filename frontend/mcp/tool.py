"""Turns typed functions into a tool. Each takes the actor first, and gives a JSON object."""

import inspect
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

from pydantic import BaseModel, create_model

from accounts.access import Actor
from accounts.errors import Invalid
from agents.tools.calls import parsed_arguments
from agents.tools.tool import Arguments

_MOST_CHARACTERS = 1_000_000

Function = Callable[..., Mapping[str, Any]]


class McpTool:
    """With several functions, the argument `action` names the one to call."""

    def __init__(
        self, name: str, summary: str, *functions: Function, read_only: bool = False
    ) -> None:
        self.name, self.read_only, self._summary = name, read_only, summary
        self._functions = {each.__name__.removesuffix("_"): each for each in functions}
        self._shapes = {action: _shape_of(each) for action, each in self._functions.items()}

    @cached_property
    def description(self) -> str:
        if len(self._functions) == 1:
            return self._summary
        return "\n".join([self._summary, *map(self._usage, self._functions)])

    @cached_property
    def schema(self) -> dict[str, Any]:
        """One flat object, because many clients refuse a union at the top."""
        schemas = [shape.model_json_schema() for shape in self._shapes.values()]
        if len(schemas) == 1:
            return schemas[0]
        properties = {"action": {"type": "string", "enum": list(self._functions)}}
        for each in schemas:
            properties = each["properties"] | properties
        return {"type": "object", "properties": properties, "required": ["action"]}

    def call(self, actor: Actor, arguments: Mapping[str, Any]) -> Mapping[str, Any]:
        given = {name: value for name, value in arguments.items() if value is not None}
        [action, *others] = self._functions
        if others:
            action = given.pop("action", None)
        if not isinstance(action, str) or action not in self._functions:
            raise Invalid("action", f"Choose one of {', '.join(self._functions)}.")
        parsed = parsed_arguments(self._shapes[action], given, _MOST_CHARACTERS)
        return self._functions[action](actor, **dict(parsed))

    def _usage(self, action: str) -> str:
        fields = self._shapes[action].model_fields
        names = (name if field.is_required() else f"{name}?" for name, field in fields.items())
        return f"- {action}({', '.join(names)}): {inspect.getdoc(self._functions[action])}"


def _shape_of(function: Function) -> type[BaseModel]:
    _, *parameters = inspect.signature(function).parameters.values()
    fields: dict[str, Any] = {
        each.name: (each.annotation, ... if each.default is each.empty else each.default)
        for each in parameters
    }
    return create_model(function.__name__, __base__=Arguments, **fields)
