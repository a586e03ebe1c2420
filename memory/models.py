from django.db import models
from pgvector.django import VectorField

from accounts.models import TenantModel

DIMENSIONS = 384


class MemoryKind(models.TextChoices):
    DECISION = "decision"
    FINDING = "finding"
    LESSON = "lesson"


class Memory(TenantModel):
    # An agent or a backtest. No foreign key, because this app lies below theirs.
    owner = models.UUIDField()
    # Sorted by bytes, whatever the database's locale.
    key = models.CharField(max_length=100, db_collation="C")
    kind = models.CharField(max_length=10, choices=MemoryKind)
    # Both times are by the owner's clock.
    time = models.DateTimeField()
    symbol = models.CharField(max_length=40, blank=True)
    action = models.CharField(max_length=20, blank=True)
    # A decision's situation, or the finding or lesson itself.
    text = models.TextField()
    reasoning = models.TextField(blank=True)
    outcome = models.TextField(blank=True)
    pnl = models.DecimalField(max_digits=38, decimal_places=8, null=True)
    outcome_time = models.DateTimeField(null=True)
    # Never of the outcome, which would then sway a recall from before it was known.
    # It has no approximate index: docs/benchmarks.md compares one with exact search.
    embedding = VectorField(dimensions=DIMENSIONS, null=True)

    class Meta:
        verbose_name_plural = "memories"
        constraints = [models.UniqueConstraint("workspace", "owner", "key", name="one_memory")]
        indexes = [
            models.Index("owner", "kind", "time", name="memories_by_time"),
            models.Index(
                "workspace", "id", name="unembedded_memories", condition=models.Q(embedding=None)
            ),
            models.Index(
                "owner", "key", name="open_memories", condition=models.Q(outcome_time=None)
            ),
        ]
