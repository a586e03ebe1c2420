from django.db import models
from django.utils import timezone

from accounts.models import Record


class Universe(models.TextChoices):
    LARGE_US = "large_us", "Large US stocks"
    LIST = "list", "A list of symbols"
    INDEX = "index", "An index's members on the date"
    DATASETS = "datasets", "This workspace's datasets"


class ScreenStatus(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"


class StockIndex(Record):
    name = models.CharField(max_length=100)
    # Each is a symbol, its first day as a member, and its last or null. Days are ISO text.
    spans = models.JSONField()

    class Meta:
        verbose_name = "index"

    def __str__(self) -> str:
        return self.name

    @property
    def symbol_count(self) -> int:
        return len({symbol for symbol, _, _ in self.spans})

    @property
    def departures(self) -> int:
        return sum(last is not None for _, _, last in self.spans)


class Screen(Record):
    as_of = models.DateField()
    universe = models.CharField(max_length=20, choices=Universe)
    title = models.CharField(max_length=100)
    symbols = models.JSONField()
    criteria = models.JSONField()
    status = models.CharField(max_length=20, choices=ScreenStatus, default=ScreenStatus.QUEUED)
    warnings = models.JSONField(default=list)
    error = models.TextField(blank=True)
    # A row for each symbol that has been examined. Once all have, they are judged and sorted.
    rows = models.JSONField(default=list)
    examined = models.PositiveIntegerField(default=0)
    pool = models.JSONField(default=list)
    # Once it is set, the remaining symbols do not wait for Yahoo.
    yahoo_outage = models.TextField(blank=True)
    # Workers that began since the last progress.
    attempts = models.PositiveIntegerField(default=0)
    heartbeat_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [
            models.Index(
                fields=["heartbeat_at"],
                condition=models.Q(status__in=["queued", "running"]),
                name="unfinished_screens",
            )
        ]

    @property
    def is_finished(self) -> bool:
        return self.status in (ScreenStatus.DONE, ScreenStatus.FAILED)

    @property
    def progress(self) -> float:
        return self.examined / len(self.symbols)
