from functools import cached_property

from django.db import models

from accounts.models import Record, TenantModel
from brokers.fields import Exact
from brokers.models import Book, Fill
from risk.core.executors.configs import Config
from risk.core.executors.kinds import KINDS, parse_config


class ExecutorStatus(models.TextChoices):
    PENDING = "pending"
    ACTIVE = "active"
    COMPLETED = "completed"
    STOPPED = "stopped"
    FAILED = "failed"
    # These two never started: its agent was advisory, or the gate or a person said no.
    PROPOSED = "proposed"
    REFUSED = "refused"


UNFINISHED = (ExecutorStatus.PENDING, ExecutorStatus.ACTIVE)


class Executor(Record):
    """Or a controller. While it is active, nothing else opens a position in its book's symbol."""

    book = models.ForeignKey(Book, models.PROTECT, related_name="executors")
    # Counted within its agent.
    number = models.PositiveIntegerField()
    kind = models.CharField(max_length=20)
    symbol = models.CharField(max_length=40)
    config = models.JSONField()
    status = models.CharField(max_length=10, choices=ExecutorStatus, default=ExecutorStatus.PENDING)
    # Why it ended or never started, or what its next order waits for.
    reason = models.TextField(blank=True)
    # The part of its commitment that is neither in its position nor in an open order.
    reserved = Exact(default=0)
    # By the account's clock.
    started_at = models.DateTimeField(null=True)
    ended_at = models.DateTimeField(null=True)

    memory = models.JSONField(default=dict)
    # The id of each slot's order, until a step has seen it end.
    slots = models.JSONField(default=dict)
    # The start of the latest bar that it has stepped on.
    seen = models.DateTimeField(null=True)
    # Why something else closed its position, until its next step.
    closed_by = models.TextField(blank=True)
    # The book's position is all its doing, so the result is its own, even after it has ended.
    holds = models.BooleanField(default=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                "book", "symbol", name="one_active_executor", condition=models.Q(status="active")
            )
        ]
        indexes = [models.Index("book", name="holding_executors", condition=models.Q(holds=True))]

    def __str__(self) -> str:
        return f"{self.label} {self.number}"

    @property
    def label(self) -> str:
        return KINDS[self.kind].label

    @property
    def is_finished(self) -> bool:
        return self.status not in UNFINISHED

    @cached_property
    def settings(self) -> Config:
        return parse_config(self.kind, self.config)


class ExecutorFill(TenantModel):
    """A fill of one of its orders, or of whatever closed its position."""

    executor = models.ForeignKey(Executor, models.PROTECT, related_name="fills")
    fill = models.OneToOneField(Fill, models.PROTECT, related_name="+")
    # Of an exit, net of its fee and its share of the entries'.
    pnl = Exact(null=True)
