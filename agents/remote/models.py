import json

from django.db import models

from accounts.encryption import Ciphertext
from accounts.models import Record


class RemoteServer(Record):
    # The first part of its tools' names.
    name = models.CharField(max_length=20)
    # It may hold a key, so it is stored as one, and only the host is shown.
    encrypted_address = Ciphertext()
    encrypted_token = Ciphertext(blank=True)
    host = models.TextField()
    # By name, as a person last saw them: `description`, `schema` and `claims_read_only`.
    tools = models.JSONField(default=dict)
    # The names of those that a person marked. What the server claims counts for nothing.
    read_only_tools = models.JSONField(default=list)
    # The read-only tool that a briefing asks about each symbol.
    research_tool = models.TextField(blank=True)

    class Meta:
        verbose_name = "MCP server"
        constraints = [models.UniqueConstraint("workspace", "name", name="one_remote_server")]


class RequestStatus(models.TextChoices):
    PENDING = "pending"
    APPROVED = "approved"
    CALLING = "calling"
    DONE = "done"
    FAILED = "failed"
    REJECTED = "rejected"
    EXPIRED = "expired"


WAITING = (RequestStatus.PENDING, RequestStatus.APPROVED, RequestStatus.CALLING)


class ToolRequest(Record):
    """A call that needs a person's confirmation. It is made at most once."""

    agent = models.ForeignKey("agents.Agent", models.CASCADE, related_name="+")
    server = models.ForeignKey(RemoteServer, models.CASCADE, related_name="+")
    tool = models.TextField()
    # As the agent knows it.
    tool_name = models.CharField(max_length=64)
    arguments = models.JSONField()
    status = models.CharField(max_length=10, choices=RequestStatus, default=RequestStatus.PENDING)
    result = models.TextField(blank=True)
    # Until when it may stay in its status, while it is waiting.
    expires_at = models.DateTimeField()
    delivered_at = models.DateTimeField(null=True)

    class Meta:
        verbose_name = "tool call"
        indexes = [
            models.Index("expires_at", name="waiting_calls", condition=models.Q(status__in=WAITING))
        ]

    @property
    def shown(self) -> str:
        return json.dumps(self.arguments, ensure_ascii=False)
