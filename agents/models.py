from functools import cached_property

from django.db import models

from accounts.models import Record, User


class AgentKind(models.TextChoices):
    CODE = "code"


class AgentStatus(models.TextChoices):
    DRAFT = "draft"
    READY = "ready"
    RUNNING = "running"
    STOPPED = "stopped"
    ERROR = "error"


class Agent(Record):
    name = models.CharField(max_length=100)
    description = models.TextField(blank=True)
    kind = models.CharField(max_length=20, choices=AgentKind, default=AgentKind.CODE)
    status = models.CharField(max_length=20, choices=AgentStatus)
    error_log = models.TextField(blank=True)
    version = models.PositiveIntegerField(default=1)
    params = models.JSONField(default=dict)
    # Only the backtest settings that were chosen, so that the others follow their defaults.
    settings = models.JSONField(default=dict)
    updated_at = models.DateTimeField(auto_now=True)

    def __str__(self) -> str:
        return self.name

    @cached_property
    def current_version(self) -> "AgentVersion":
        return self.versions.get(number=self.version)


class AgentVersion(Record):
    """Code as it was saved. It never changes."""

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="versions")
    number = models.PositiveIntegerField()
    code = models.TextField()
    author = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint("agent", "number", name="one_version")]
