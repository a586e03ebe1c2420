"""What a tool is, and what it is given."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Generic, Literal, NamedTuple, Protocol, TypeVar, get_args
from uuid import UUID

from pydantic import BaseModel, ConfigDict

from accounts.access import Actor
from agents.models import Agent
from brokers.models import Book

# A person asks for a chat or a task. An agent delegates, consults, or has a routine written.
Setting = Literal["tick", "chat", "task", "delegated", "consult", "routine"]
# For a tool that only reads.
EVERYWHERE: tuple[Setting, ...] = get_args(Setting)
AT_WORK: tuple[Setting, ...] = ("tick", "chat", "task", "delegated")


class Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Occasion(Protocol):
    """Whatever started the model: a playbook's tick, a chat or a task."""

    def check_in(self) -> None:
        """Raise if the work was stopped, killed or overtaken."""


@dataclass(frozen=True)
class ToolContext:
    """`actor` started the work. It holds only the read and trade scopes, so it approves nothing."""

    actor: Actor
    agent: Agent
    occasion: Occasion
    # No tool shows what became known later.
    as_of: datetime
    book: Book | None = None
    dry_run: bool = False
    # Only a tick has a book, so a chat or a task has nothing to place an order on.
    setting: Setting = "tick"
    # Whether `as_of` is a replay's time, and so the present is its future.
    replayed: bool = False
    # Of that replay's bars, if known. The one that starts at `as_of` has closed.
    interval: str = ""
    # The agents that consulted or delegated on the way here, first to last.
    callers: tuple[UUID, ...] = ()
    # The tasks that this work has given to other agents.
    delegated: list[UUID] = field(default_factory=list)
    # What a dry run's tools would have done.
    withheld: list[dict[str, Any]] = field(default_factory=list)


def withhold(
    context: ToolContext, tool: str, given: BaseModel, result: dict[str, Any] | None = None
) -> dict[str, Any]:
    """Notes what a dry run would have done, and gives what to tell the model."""
    arguments = given.model_dump(mode="json", exclude_unset=True)
    context.withheld.append({"tool": tool, "arguments": arguments, "result": result or {}})
    return (result or {}) | {"dry_run": "This was only recorded. Nothing was changed."}


class Illustrated(NamedTuple):
    """A result for the model, and a chart that only people see."""

    result: Any
    chart: dict[str, Any]


Given = TypeVar("Given", bound=BaseModel)


@dataclass(frozen=True)
class Tool(Generic[Given]):
    """`run` is called outside any transaction. It returns JSON, or raises `Refused`.

    `Invalid` counts as a bad call, which the model may correct once.
    """

    name: str
    description: str
    arguments: type[Given]
    run: Callable[[ToolContext, Given], Any]
    offered_in: tuple[Setting, ...] = AT_WORK
    # Whether an agent has it until somebody chooses the agent's tools.
    by_default: bool = True
    # It knows the present, so no replay has it.
    is_remote: bool = False
    # Shown to the model instead of that of `arguments`, where it is known only at run time.
    schema: dict[str, Any] | None = None
