"""What a tool is, and what it is given."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Generic, Protocol, TypeVar

from pydantic import BaseModel, ConfigDict

from accounts.access import Actor
from agents.models import Agent
from brokers.models import Book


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
    # How many agents have consulted or delegated on the way here.
    depth: int = 0
    # What a dry run's tools would have done.
    withheld: list[dict[str, Any]] = field(default_factory=list)


Given = TypeVar("Given", bound=BaseModel)


@dataclass(frozen=True)
class Tool(Generic[Given]):
    """`run` is called outside any transaction. It returns JSON, or raises `Refused`."""

    name: str
    description: str
    arguments: type[Given]
    run: Callable[[ToolContext, Given], Any]
