from uuid import UUID

from django.db import models
from django.utils import timezone

from accounts.models import Record, TenantModel


class DownloadStatus(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"


UNFINISHED = (DownloadStatus.QUEUED, DownloadStatus.RUNNING)


class Download(Record):
    """Its bars become a dataset only when all have come."""

    name = models.CharField(max_length=100)
    source = models.CharField(max_length=40)
    symbol = models.CharField(max_length=40)
    interval = models.CharField(max_length=20)
    asked_from = models.DateTimeField()
    # The version that it follows. Unless it starts afresh, it adds to that one's bars.
    updates = models.ForeignKey("market.Dataset", models.CASCADE, null=True, related_name="+")
    afresh = models.BooleanField(default=False)
    dataset = models.ForeignKey("market.Dataset", models.CASCADE, null=True, related_name="+")

    status = models.CharField(max_length=20, choices=DownloadStatus, default=DownloadStatus.QUEUED)
    start = models.DateTimeField()
    reached = models.DateTimeField()
    end = models.DateTimeField()
    bars = models.PositiveIntegerField(default=0)
    # Whether the next step is to check that the source has not rescaled the bars in hand.
    must_compare = models.BooleanField(default=False)
    history_differs = models.BooleanField(default=False)
    waiting = models.TextField(blank=True)
    notes = models.JSONField(default=list)
    error = models.TextField(blank=True)

    # The task of the only worker that may call the source.
    task = models.CharField(max_length=40)
    # Each claim raises it, so a worker that was overtaken can save nothing.
    turn = models.PositiveIntegerField(default=0)
    # Claims since the last progress.
    attempts = models.PositiveIntegerField(default=0)
    due_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [
            models.Index(
                fields=["due_at"],
                condition=models.Q(status__in=["queued", "running"]),
                name="unfinished_downloads",
            )
        ]

    @property
    def extends_id(self) -> UUID | None:
        """The version whose bars it keeps."""
        return None if self.afresh else self.updates_id

    @property
    def is_fetched(self) -> bool:
        return self.reached >= self.end and not self.must_compare

    @property
    def progress(self) -> float:
        if self.reached >= self.end:
            return 1.0
        return (self.reached - self.start) / (self.end - self.start)


class DownloadPage(TenantModel):
    download = models.ForeignKey(Download, models.CASCADE, related_name="pages")
    data = models.BinaryField()
