"""The tools with which an agent asks another, or has a routine written."""

from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models.functions import Now
from pydantic import Field

from accounts.errors import Conflict, NotFound
from accounts.locks import trading_lock
from accounts.tenancy import workspace_scope
from agents.conversations.actions import add_task, wake_worker
from agents.conversations.models import AgentTask, TaskKind
from agents.conversations.work import Working, work_on
from agents.models import Agent
from agents.naming import AgentName, agent_named
from agents.tools.tool import AT_WORK, Arguments, Tool, ToolContext, withhold

# How many agents may pass work on in a row, and how often one piece of work may do so.
MOST_CALLERS, MOST_DELEGATED = 2, 3
_MOST_LISTED = 100
_LATER = "It runs in the background. Your next tick or message is told how it ended."


class Text(Arguments):
    text: str = Field(min_length=1, max_length=8_000, description="It sees nothing else of yours.")


class Asking(Text):
    agent: AgentName


class TaskId(Arguments):
    task: UUID


def _list(context: ToolContext, given: Arguments) -> list[dict[str, Any]]:
    with workspace_scope(context.agent.workspace_id):
        others = Agent.objects.within(context.agent.workspace_id).exclude(pk=context.agent.pk)
        shown = others.order_by("created_at").values("id", "name", "kind", "description")
        return [{**each, "description": each["description"][:200]} for each in shown[:_MOST_LISTED]]


def _consult(context: ToolContext, given: Asking) -> dict[str, Any]:
    with trading_lock(context.agent.workspace_id):
        task = _pass_on(context, _other(context, given.agent), TaskKind.CONSULT, given.text)
    work_on(task.workspace_id, task.id, within=context.occasion)
    return _read(context, TaskId(task=task.id))


def _delegate(context: ToolContext, given: Asking) -> dict[str, Any]:
    with workspace_scope(context.agent.workspace_id):
        agent = _other(context, given.agent)
    return _in_the_background(context, "delegate_task", given, agent, TaskKind.TASK)


def _write_routine(context: ToolContext, given: Text) -> dict[str, Any]:
    return _in_the_background(context, "write_routine", given, context.agent, TaskKind.ROUTINE)


def _in_the_background(
    context: ToolContext, tool: str, given: Text, agent: Agent, kind: TaskKind
) -> dict[str, Any]:
    with trading_lock(context.agent.workspace_id), transaction.atomic():
        task = _pass_on(context, agent, kind, given.text)
        wake_worker(task)
        transaction.set_rollback(context.dry_run)
    if context.dry_run:
        return withhold(context, tool, given)
    return {"task": task.id, "meaning": _LATER}


def _other(context: ToolContext, name: str) -> Agent:
    agent = agent_named(context.actor, name)
    if not agent.is_persona:
        raise Conflict(f"{agent.name} is no persona, so it has no model to ask.")
    if agent.id in (context.agent.id, *context.callers):
        raise Conflict(f"{agent.name} is part of this work already.")
    return agent


def _pass_on(context: ToolContext, agent: Agent, kind: TaskKind, text: str) -> AgentTask:
    if len(context.callers) >= MOST_CALLERS:
        raise Conflict("This work has been passed on too often. Do it yourself.")
    if len(context.delegated) >= MOST_DELEGATED:
        raise Conflict(f"You may ask others {MOST_DELEGATED} times in one piece of work.")
    task = add_task(
        *(context.actor, agent, kind, text, (*context.callers, context.agent.id)),
        parent=context.occasion.task if isinstance(context.occasion, Working) else None,
        as_of=context.as_of if context.replayed else None,
    )
    context.delegated.append(task.id)
    return task


def _read(context: ToolContext, given: TaskId) -> dict[str, Any]:
    with workspace_scope(context.agent.workspace_id):
        own = AgentTask.objects.filter(pk=given.task, caller=context.agent)
        own = own.filter(as_of__lte=context.as_of) if context.replayed else own
        if (task := own.first()) is None:
            raise NotFound("You gave no such task.")
        if not task.is_unfinished and (task.kind == TaskKind.CONSULT or not context.dry_run):
            own.update(delivered_at=Now())
    return {"status": task.status, "answer": task.result, "error": task.error}


TOOLS: list[Tool] = [
    Tool(
        "list_agents",
        "List the other agents. A persona can be asked, and a code agent backtested.",
        Arguments,
        _list,
        (*AT_WORK, "consult"),
    ),
    Tool("consult_agent", "Ask a persona, and wait. It can only read.", Asking, _consult),
    Tool("delegate_task", "Give a persona a task. It cannot trade for it.", Asking, _delegate),
    Tool(
        "write_routine",
        "Describe a routine, with its parameters and result. A worker writes, tests and saves it.",
        Text,
        _write_routine,
    ),
    Tool("read_task", "See how a task that you gave stands.", TaskId, _read),
]
