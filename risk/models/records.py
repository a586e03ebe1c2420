from django.db import models

from accounts.models import Record, TenantModel
from brokers.fields import Exact
from brokers.models import Book, Order
from risk.core.gate import Verdict
from risk.executors.models import Executor


class LedgerEntry(TenantModel):
    number = models.PositiveBigIntegerField()
    kind = models.CharField(max_length=30)
    # JSON as text, because the hash is of these exact characters.
    body = models.TextField()
    hash = models.CharField(max_length=64)

    class Meta:
        verbose_name_plural = "ledger entries"
        constraints = [models.UniqueConstraint("workspace", "number", name="one_ledger_entry")]


class LedgerBookmark(TenantModel):
    """The last entry that has been read for notifications."""

    number = models.PositiveBigIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint("workspace", name="one_ledger_bookmark")]


class Decision(Record):
    """A signal and what became of it. The ledger has each step; this is the latest."""

    agent_id = models.UUIDField()
    seq = models.PositiveIntegerField()
    book = models.ForeignKey(Book, models.PROTECT, related_name="+")
    origin = models.CharField(max_length=10)
    # By the account's clock.
    time = models.DateTimeField()
    symbol = models.CharField(max_length=40)
    action = models.CharField(max_length=5)
    intent = models.JSONField()
    quantity = Exact(null=True)
    reasoning = models.TextField(blank=True)
    evidence = models.JSONField(default=list)
    verdict = models.CharField(max_length=10, choices=[(v.value, v.value) for v in Verdict])
    reason = models.TextField(blank=True)
    expires_at = models.DateTimeField(null=True)
    order = models.OneToOneField(Order, models.PROTECT, null=True, related_name="+")
    # With a slot, it is one of that executor's orders. With none, it is the executor's whole plan.
    executor = models.ForeignKey(Executor, models.PROTECT, null=True, related_name="decisions")
    slot = models.CharField(max_length=20, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint("agent_id", "seq", name="one_decision")]
        indexes = [
            # Without the workspace in it, the planner sorts all of an agent's to find its latest.
            models.Index(fields=["workspace", "agent_id", "seq"], name="decisions_by_agent"),
            models.Index(
                "expires_at", name="pending_decisions", condition=models.Q(verdict="pending")
            ),
            models.Index(
                "created_at",
                name="refused_decisions",
                condition=models.Q(verdict__in=["refused", "halted"]),
            ),
        ]

    @property
    def plan(self) -> Executor | None:
        """The executor that starts if this is cleared, in place of an order."""
        return None if self.slot else self.executor

    @property
    def executed(self) -> bool:
        return self.order is not None and self.order.status == "filled"


class Notice(TenantModel):
    """A fill or a refusal that the book's agent has not been told of yet."""

    book = models.ForeignKey(Book, models.CASCADE, related_name="notices")
    method = models.CharField(max_length=20)
    argument = models.JSONField()


class DailyEquity(TenantModel):
    book = models.ForeignKey(Book, models.CASCADE, related_name="days", db_index=False)
    day = models.DateField()
    equity = Exact()

    class Meta:
        constraints = [models.UniqueConstraint("book", "day", name="one_daily_equity")]
