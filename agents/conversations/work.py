"""A worker has an agent answer a message or carry out a task."""

import logging
from datetime import datetime, timedelta
from typing import cast
from uuid import UUID

from django.utils import timezone

from accounts.errors import OUR_OWN_FAULT
from accounts.events import announce
from accounts.models import Membership
from accounts.tenancy import Crossing, across_workspaces, workspace_scope
from agents.conversations.actions import end_tasks, wake_worker
from agents.conversations.models import UNFINISHED, AgentTask, TaskKind, TaskStatus
from agents.conversations.prompts import history_of, system_prompt
from agents.conversations.replies import take_replies
from agents.llm.budgets import Payer
from agents.llm.catalogue import model_for
from agents.models import Agent
from agents.personas.trading import NO_MODEL
from agents.routines.tools import SAVE_ROUTINE
from agents.runtime.control import halt_of
from agents.tools.acting import acting_for
from agents.tools.catalogue import tools_for
from agents.tools.loop import converse
from agents.tools.tool import Occasion, Setting, ToolContext
from agents.tools.transcript import Outcome, Transcript

logger = logging.getLogger(__name__)

# Longer than a request to a model can take, with its retries.
_SILENT_WORKER = timedelta(minutes=10)
_LOST_MESSAGE = timedelta(seconds=10)


class _Ended(Exception):
    """Its arguments are the status and the cause."""


class Working:
    """`within` is the work that waits for this answer, if any does."""

    def __init__(self, task: AgentTask, within: Occasion | None = None) -> None:
        self.task, self._within = task, within
        self.own = AgentTask.objects.filter(pk=task.pk)

    def check_in(self) -> None:
        if self._within:
            self._within.check_in()
        task = self.task
        with workspace_scope(task.workspace_id):
            if not self.own.filter(status=TaskStatus.RUNNING).update(alive_at=timezone.now()):
                raise _Ended(TaskStatus.CANCELLED, "It was cancelled.")
            # A person may still ask a killed agent what happened.
            involved = [task.agent_id, *task.callers] if task.callers else []
            for agent in Agent.objects.filter(pk__in=involved):
                if halt := halt_of(agent):
                    raise _Ended(TaskStatus.CANCELLED, f"{agent.name}: {halt}.")

    def note(self, transcript: Transcript) -> None:
        with workspace_scope(self.task.workspace_id):
            self.own.update(transcript=transcript.to_json(), cost=transcript.cost)
            announce(self.task.workspace_id, "task")


def work_on(workspace_id: UUID, task_id: UUID, within: Occasion | None = None) -> None:
    """Safe to call twice: only the call that claims it works on it."""
    with workspace_scope(workspace_id):
        own = AgentTask.objects.filter(pk=task_id)
        claim = {"status": TaskStatus.RUNNING, "alive_at": timezone.now()}
        if not own.filter(status=TaskStatus.QUEUED).update(**claim):
            return
        task = own.select_related("agent").get()
    status, fields = TaskStatus.FAILED, {"error": OUR_OWN_FAULT}
    try:
        status, fields = TaskStatus.DONE, {"result": _answer(Working(task, within))}
    except _Ended as ended:
        status, fields = ended.args[0], {"error": ended.args[1]}
    except Exception:
        if within:
            fields = {"error": "The work that asked for it ended."}
            raise
        logger.exception("The task %s failed", task_id)
    finally:
        with workspace_scope(workspace_id):
            end_tasks(own, status, **fields)


def sweep() -> None:
    """Makes up for a lost message. A dead worker's task may have acted, so it is not repeated."""
    now = timezone.now()
    with across_workspaces(Crossing.SCHEDULER):
        unfinished = list(AgentTask.objects.filter(status__in=UNFINISHED).defer("transcript"))
    for task in unfinished:
        if task.alive_at is None and now - task.created_at > _LOST_MESSAGE:
            wake_worker(task)
        elif task.alive_at and now - task.alive_at > _SILENT_WORKER:
            with workspace_scope(task.workspace_id):
                cause = "Its worker stopped. Whatever it had done stands."
                end_tasks(AgentTask.objects.filter(pk=task.pk), TaskStatus.FAILED, error=cause)


def _clocks_of(task: AgentTask) -> list[tuple[datetime, str]]:
    """Its caller's, and its unfinished replays', whose ticks may read what it writes."""
    if task.as_of and task.kind == TaskKind.CONSULT:
        return [(task.as_of, "")]  # It writes nothing.
    accounts = task.agent.accounts.filter(replay__isnull=False)
    own = [(a.clock, a.replays[0].interval) for a in accounts if a.bars_played < a.replay_bars]
    return [*own, (task.as_of, "")] if task.as_of else own


def _answer(working: Working) -> str:
    task, agent = working.task, working.task.agent
    with workspace_scope(task.workspace_id):
        members = Membership.objects.within(task.workspace_id)
        if (actor := acting_for(members.filter(user__in=[task.user_id]))) is None:
            raise _Ended(TaskStatus.FAILED, "Whoever asked may no longer trade in this workspace.")
        if (model := model_for(task.workspace_id, agent.persona["model"])) is None:
            raise _Ended(TaskStatus.FAILED, NO_MODEL)
        clocks = _clocks_of(task)
        as_of, interval = min(clocks, key=lambda each: each[0], default=(timezone.now(), ""))
        context = ToolContext(
            *(actor, agent, working, as_of),
            setting=cast(Setting, task.setting),
            replayed=bool(clocks),
            interval=interval,
            callers=tuple(map(UUID, task.callers)),
        )
        replies = take_replies(context) if task.kind == TaskKind.CHAT else ""
        system = f"{system_prompt(task)}\nThe time is {context.as_of:%Y-%m-%d %H:%M} UTC.\n"
        history = history_of(task)
    is_writing = task.kind == TaskKind.ROUTINE
    transcript = converse(
        *(context, Payer(task.workspace_id, agent.id, task.kind), model),
        *(system, task.text + replies, [*tools_for(context), *[SAVE_ROUTINE] * is_writing]),
        history=history,
        progress=working.note,
    )
    working.note(transcript)
    if transcript.failure:
        raise _Ended(TaskStatus.FAILED, transcript.failure)
    saves = [call.outcome for call in transcript.calls if call.name == SAVE_ROUTINE.name]
    if is_writing and Outcome.DONE not in saves:
        raise _Ended(TaskStatus.FAILED, f"No routine was saved. It said: {transcript.text[:1_000]}")
    return transcript.text
