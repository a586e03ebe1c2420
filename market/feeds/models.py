"""Public prices belong to no workspace. One fetch serves every agent that follows a symbol.

A linked account's prices are its workspace's alone, by row-level security.
"""

from django.db import models
from django.utils import timezone

from accounts.models import Workspace


class Stream(models.Model):
    workspace = models.ForeignKey(Workspace, models.CASCADE, null=True, related_name="+")
    source = models.CharField(max_length=60)
    symbol = models.CharField(max_length=40)
    interval = models.CharField(max_length=5)
    # The stored bars are all that the source had between these two times.
    covered_from = models.DateTimeField(null=True)
    closed_through = models.DateTimeField(null=True)
    received_at = models.DateTimeField(null=True)

    history_bars = models.PositiveIntegerField(default=0)
    # A new follower raises `asked`. A poll that began after that raises `answered` to it.
    asked = models.PositiveIntegerField(default=0)
    answered = models.PositiveIntegerField(default=0)
    due_at = models.DateTimeField(default=timezone.now)
    busy_until = models.DateTimeField(default=timezone.now)
    error = models.TextField(blank=True)
    is_unknown = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint("source", "symbol", "interval", name="one_stream")]


class StreamBar(models.Model):
    """Closed, and never revised: an agent may have acted on it."""

    pk = models.CompositePrimaryKey("stream", "end")
    stream = models.ForeignKey(Stream, models.CASCADE, related_name="bars", db_index=False)
    start = models.DateTimeField()
    end = models.DateTimeField()
    open = models.FloatField()
    high = models.FloatField()
    low = models.FloatField()
    close = models.FloatField()
    volume = models.FloatField()
