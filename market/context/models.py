from django.db import models
from django.db.models.functions import Now

from accounts.models import Record, TenantModel


class FinnhubDay(models.Model):
    """One UTC day of a feed. It is public and the key is the operator's, so workspaces share it."""

    feed = models.CharField(max_length=60)
    day = models.DateField()
    items = models.JSONField()
    fetched_at = models.DateTimeField()
    key_fingerprint = models.CharField(max_length=16)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["feed", "day"], name="one_finnhub_day")]


class Outage(models.Model):
    """A service failed, and no process asks it again before `until`."""

    service = models.CharField(max_length=100, primary_key=True)
    cause = models.TextField()
    until = models.DateTimeField()


class Snapshot(TenantModel):
    """What a feed showed for one moment. It is text, since jsonb respells numbers."""

    feed = models.CharField(max_length=60)
    as_of = models.DateTimeField()
    items = models.TextField()
    stored_at = models.DateTimeField(db_default=Now())

    class Meta:
        constraints = [models.UniqueConstraint("workspace", "feed", "as_of", name="one_snapshot")]


class NewsFile(Record):
    name = models.CharField(max_length=100)
    articles = models.PositiveIntegerField()
    symbols = models.JSONField()
    first_time = models.DateTimeField()
    last_time = models.DateTimeField()


class UploadedArticle(TenantModel):
    file = models.ForeignKey(NewsFile, models.CASCADE, related_name="+")
    symbol = models.CharField(max_length=40)
    time = models.DateTimeField()
    headline = models.TextField()
    summary = models.TextField()
    source = models.TextField()

    class Meta:
        indexes = [models.Index(fields=["workspace", "symbol", "time"], name="articles_by_time")]


class ArticleDigest(TenantModel):
    model = models.TextField()
    content_hash = models.CharField(max_length=64)
    # The time of the newest article that the model read along with this one.
    known_at = models.DateTimeField()
    summary = models.TextField()
    sentiment = models.FloatField()
    stored_at = models.DateTimeField(db_default=Now())

    class Meta:
        constraints = [
            models.UniqueConstraint(
                "workspace", "content_hash", "model", "known_at", name="one_digest"
            )
        ]
