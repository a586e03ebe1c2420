from datetime import datetime, timedelta

from django.db import models

from accounts.models import Record, TenantModel

LIFETIME = timedelta(hours=24)


class PriceUpload(Record):
    """A file that waits to be checked and imported."""

    file_name = models.CharField(max_length=255)
    size = models.PositiveBigIntegerField()
    name = models.CharField(max_length=100, blank=True)
    symbol = models.CharField(max_length=40, blank=True)
    synthetic = models.BooleanField(default=False)
    corrections = models.JSONField(default=dict)
    # How the file reads with those choices, so that showing it need not read it again.
    preview = models.JSONField(default=dict)

    class Meta:
        verbose_name = "upload"

    @property
    def expires_at(self) -> datetime:
        return self.created_at + LIFETIME


class PriceUploadChunk(TenantModel):
    upload = models.ForeignKey(PriceUpload, models.CASCADE, related_name="chunks")
    number = models.PositiveIntegerField()
    data = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint("upload", "number", name="one_upload_chunk")]


class ImportReport(TenantModel):
    """How a dataset's file was read, and what was found in it."""

    dataset = models.OneToOneField("market.Dataset", models.CASCADE, related_name="import_report")
    file_name = models.CharField(max_length=255)
    corrections = models.JSONField(default=dict)
    read_as = models.JSONField(default=dict)
    findings = models.JSONField(default=list)
