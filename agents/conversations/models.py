from django.db import models

from accounts.models import Record, User
from brokers.fields import Exact


class TaskKind(models.TextChoices):
    CHAT = "chat"
    TASK = "task"
    # A question, which the agent answers without changing anything.
    CONSULT = "consult"
    # A description of a routine, which a worker writes, tests and saves.
    ROUTINE = "routine"


class TaskStatus(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"


UNFINISHED = (TaskStatus.QUEUED, TaskStatus.RUNNING)


class AgentTask(Record):
    """Something said to an agent, and what it did about it. A chat is a row for each message."""

    agent = models.ForeignKey("agents.Agent", models.CASCADE, related_name="+")
    kind = models.CharField(max_length=10, choices=TaskKind)
    text = models.TextField()
    # The member on whose behalf it runs.
    user = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    # The agent that gave it, and the ids of all that passed it on, first to last.
    caller = models.ForeignKey("agents.Agent", models.SET_NULL, null=True, related_name="+")
    callers = models.JSONField(default=list)
    parent = models.ForeignKey("self", models.SET_NULL, null=True, related_name="children")
    # The caller's time, which may be a replay's. Null is the present.
    as_of = models.DateTimeField(null=True)
    status = models.CharField(max_length=10, choices=TaskStatus, default=TaskStatus.QUEUED)
    result = models.TextField(blank=True)
    error = models.TextField(blank=True)
    transcript = models.JSONField(default=dict)
    cost = Exact(default=0)
    alive_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)
    # When the caller was told how it ended.
    delivered_at = models.DateTimeField(null=True)

    class Meta:
        verbose_name = "task"
        indexes = [
            models.Index(
                fields=["status"], name="open_tasks", condition=models.Q(status__in=UNFINISHED)
            )
        ]
        constraints = [
            models.UniqueConstraint(
                "agent",
                name="one_open_message",
                condition=models.Q(kind="chat", status__in=UNFINISHED),
            )
        ]

    @property
    def setting(self) -> str:
        return "delegated" if self.kind == TaskKind.TASK and self.callers else self.kind

    @property
    def is_unfinished(self) -> bool:
        return self.status in UNFINISHED
