from django.db import models

from accounts.models import Record
from brokers.fields import Exact
from brokers.models import BrokerAccount


class _Reasoning(Record):
    agent = models.ForeignKey("agents.Agent", models.CASCADE, related_name="+")
    version = models.ForeignKey("agents.AgentVersion", models.CASCADE, related_name="+")
    model = models.TextField(blank=True)
    # The facts as the model read them, and what people should know of them.
    context = models.TextField(blank=True)
    notices = models.JSONField(default=list)
    steps = models.JSONField(default=list)
    cost = Exact(default=0)

    class Meta:
        abstract = True


class Insight(_Reasoning):
    """How a run came to the decisions that name this in their evidence."""


class DebateStatus(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"


class Debate(_Reasoning):
    account = models.ForeignKey(BrokerAccount, models.PROTECT, related_name="+")
    question = models.TextField(blank=True)
    status = models.CharField(max_length=10, choices=DebateStatus, default=DebateStatus.QUEUED)
    error = models.TextField(blank=True)
    # The reviewer's proposal, as it would go to the gate.
    moves = models.JSONField(default=list)
    prices = models.JSONField(default=dict)
    changed_at = models.DateTimeField(auto_now=True)
    sent_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                "agent",
                name="one_open_debate",
                condition=models.Q(status__in=["queued", "running"]),
            )
        ]
