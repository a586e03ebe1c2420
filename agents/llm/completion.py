"""What goes to a model and comes back, in forms that need no provider's library."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple


class ToolSpec(NamedTuple):
    name: str
    description: str
    schema: dict[str, Any]


class ToolCall(NamedTuple):
    id: str
    name: str
    # As the model wrote them, which may not be JSON.
    arguments: str


class ToolResult(NamedTuple):
    call: ToolCall
    text: str
    failed: bool


class Exchange(NamedTuple):
    """An earlier message of a chat, and its answer."""

    prompt: str
    answer: str


@dataclass(frozen=True)
class Completion:
    text: str
    cut_off: bool
    input_tokens: int
    output_tokens: int
    cache_read_tokens: int
    cache_write_tokens: int
    calls: list[ToolCall]
    # The library's own form. A provider wants its signed reasoning back with the tools' results.
    response: Any = field(repr=False)


@dataclass(frozen=True)
class Dialogue:
    system: str
    history: list[Exchange]
    prompt: str
    tools: list[ToolSpec]
    rounds: list[tuple[Completion, list[ToolResult]]] = field(default_factory=list)
