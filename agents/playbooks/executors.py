"""The tools with which a tick runs executors and controllers on its own book."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Literal

from pydantic import Field

from accounts.errors import Invalid, NotFound
from agents.playbooks.orders import on_own_book, ticking_of
from agents.tools.tool import Arguments, Tool, ToolContext
from brokers.models import Book, Origin
from risk.core.executors.kinds import CONTROLLERS, EXECUTORS, Kind, schemas
from risk.executors import actions
from risk.executors.models import UNFINISHED, Executor, ExecutorStatus

_MOST_ENDED = 10
_MEANINGS = {
    ExecutorStatus.ACTIVE: "It is at work, between your ticks too.",
    ExecutorStatus.PENDING: "It waits for a person's approval. Do not create it again.",
    ExecutorStatus.PROPOSED: "You are advisory, so it is only recorded.",
}


class Request(Arguments):
    action: Literal["create", "list", "stop", "schema"]
    kind: str = Field("", max_length=40, description="For create and schema.")
    config: dict[str, Any] = Field({}, description="For create. The kind's schema describes it.")
    reason: str = Field("", max_length=400, description="For create. People read it.")
    number: int | None = Field(None, ge=1, le=10**9, description="For stop.")
    close: bool = Field(False, description="For stop. Otherwise its position stays, with its stop.")


def _manage(
    name: str, kinds: Mapping[str, Kind], context: ToolContext, given: Request
) -> dict[str, Any]:
    ticking = ticking_of(context)
    if given.action in ("create", "schema") and given.kind not in kinds:
        raise Invalid("kind", f"Choose one of {', '.join(kinds)}.")
    if given.action == "schema":
        return schemas()[given.kind]
    if given.action == "list":
        return ticking.on_book(partial(_list, context, kinds))
    deed: Callable[..., Executor] = _create if given.action == "create" else _stop
    return on_own_book(context, name, given, lambda book: _described(deed(context, given, book)))


def _create(context: ToolContext, given: Request, book: Book) -> Executor:
    return actions.create_executor(
        *(context.actor, book.id, given.kind, given.config),
        reasoning=given.reason,
        evidence=[ticking_of(context).source],
        rehearsing=context.dry_run,
    )


def _stop(context: ToolContext, given: Request, book: Book) -> Executor:
    if given.number is None:
        raise Invalid("number", "Give the number of the one to stop.")
    if (executor := book.executors.filter(number=given.number).first()) is None:
        raise NotFound(f"You have no executor {given.number} on this account.")
    return actions.stop_executor(context.actor, executor.id, close=given.close, origin=Origin.AGENT)


def _list(context: ToolContext, kinds: Mapping[str, Kind], book: Book) -> dict[str, Any]:
    own = actions.executors_of(context.actor).filter(book=book, kind__in=kinds)
    return {
        "unfinished": [*map(_described, own.filter(status__in=UNFINISHED))],
        "ended": [*map(_described, own.exclude(status__in=UNFINISHED)[:_MOST_ENDED])],
    }


def _described(executor: Any) -> dict[str, Any]:
    """Of a row of `executors_of`."""
    names = ("number", "kind", "config", "status", "reason", "fill_count")
    return {name: getattr(executor, name) for name in names} | {
        "commitment": float(executor.settings.commitment),
        "pnl": float(round(executor.pnl, 2)),
        "meaning": _MEANINGS.get(executor.status, "It is not at work."),
    }


def _tool(name: str, what: str, kinds: Mapping[str, Kind]) -> Tool:
    described = " ".join(f"{key}: {kind.config.__doc__}" for key, kind in kinds.items())
    description = f"Create, list and stop {what}, or read a kind's schema. {described}"
    return Tool(name, description, Request, partial(_manage, name, kinds), offered_in=("tick",))


TOOLS = (
    _tool("manage_executors", "executors, which carry out a plan between ticks", EXECUTORS),
    _tool("manage_controllers", "controllers, which keep executors going", CONTROLLERS),
)
