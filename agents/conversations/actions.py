"""Saying something to an agent: in its chat, as a task, or as a question."""

from datetime import datetime
from uuid import UUID

from django.db.models import QuerySet
from django.db.models.functions import Now

from accounts import audit
from accounts.access import Actor, Permission
from accounts.errors import Conflict, Invalid
from accounts.events import announce, enqueue
from accounts.locks import trading_lock
from accounts.text import checked_text
from agents.conversations.models import UNFINISHED, AgentTask, TaskKind, TaskStatus
from agents.llm.catalogue import model_for
from agents.models import Agent
from agents.personas.trading import NO_MODEL
from agents.tools.actions import fetch_tool_user

MAX_TEXT = 20_000
MOST_UNFINISHED = 20


def tasks_of(actor: Actor, agent_id: UUID) -> QuerySet[AgentTask]:
    """Newest first. Chat messages are among them."""
    own = AgentTask.objects.filter(agent=fetch_tool_user(actor, agent_id))
    return own.select_related("user", "caller").order_by("-created_at")


def say(actor: Actor, agent_id: UUID, text: str, kind: str = TaskKind.CHAT) -> AgentTask:
    """A worker has the agent answer."""
    with trading_lock(actor.workspace_id):
        task = add_task(actor, fetch_tool_user(actor, agent_id), kind, text)
        audit.record(actor, "agent.ask", f"Asked {task.agent.name}: {kind}", id=str(task.id))
        wake_worker(task)
    return task


def add_task(
    actor: Actor,
    agent: Agent,
    kind: str,
    text: str,
    callers: tuple[UUID, ...] = (),
    parent: AgentTask | None = None,
    as_of: datetime | None = None,
) -> AgentTask:
    """Call it under the trading lock. Nothing is woken for it yet."""
    actor.require(Permission.TRADE)
    if kind not in TaskKind.values:
        raise Invalid("kind", f"Choose one of {', '.join(TaskKind.values)}.")
    if not (text := checked_text("text", text.strip(), MAX_TEXT)):
        raise Invalid("text", "This field is required.")
    if model_for(agent.workspace_id, agent.persona["model"]) is None:
        raise Conflict(NO_MODEL)
    unfinished = AgentTask.objects.within(agent.workspace_id).filter(status__in=UNFINISHED)
    if kind == TaskKind.CHAT and unfinished.filter(agent=agent, kind=kind).exists():
        raise Conflict(f"{agent.name} is still answering the last message.")
    if unfinished.count() >= MOST_UNFINISHED:
        raise Conflict(f"{MOST_UNFINISHED} tasks are under way in this workspace. Wait for one.")
    announce(agent.workspace_id, "task")
    task: AgentTask = AgentTask.objects.create(
        workspace_id=agent.workspace_id,
        agent=agent,
        kind=kind,
        text=text,
        user=actor.user,
        caller_id=callers[-1] if callers else None,
        callers=[str(each) for each in callers],
        parent=parent,
        as_of=as_of,
    )
    return task


def wake_worker(task: AgentTask) -> None:
    enqueue("agents.converse", task.workspace_id, task.id)


def cancel_task(actor: Actor, agent_id: UUID, task_id: UUID) -> AgentTask:
    """With all that it has passed on. What its tools have done stands."""
    with trading_lock(actor.workspace_id):
        task: AgentTask = tasks_of(actor, agent_id).fetch(actor.workspace_id, task_id)  # type: ignore[attr-defined]
        actor.require(Permission.HALT)
        if not task.is_unfinished:
            raise Conflict(f"It has already ended: it is {task.status}.")
        family = [task.id]
        while family:
            rows = AgentTask.objects.filter(pk__in=family)
            end_tasks(rows, TaskStatus.CANCELLED, error=f"{actor.user.email} cancelled it.")
            family = list(AgentTask.objects.filter(parent__in=family).values_list("id", flat=True))
        audit.record(actor, "task.cancel", f"Cancelled a task of {task.agent.name}")
        task.refresh_from_db()
    return task


def end_tasks(tasks: QuerySet[AgentTask], status: TaskStatus, **fields: str) -> None:
    """Those that have not ended already."""
    unfinished = tasks.filter(status__in=UNFINISHED)
    for workspace_id in set(unfinished.values_list("workspace_id", flat=True)):
        announce(workspace_id, "task")
    unfinished.update(status=status, finished_at=Now(), **fields)
