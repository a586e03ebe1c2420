from django.db import models
from django.db.models.functions import Now

from accounts.models import TenantModel


class Turn(TenantModel):
    """A worker's spell at one job. A workspace's latest stays, and its id is its place in line."""

    queue = models.CharField(max_length=20)
    kind = models.CharField(max_length=20)
    job = models.UUIDField()
    # Its worker's last report. Null once it has ended.
    alive_at = models.DateTimeField(null=True, db_default=Now())


class CpuUse(TenantModel):
    """It has no foreign keys, so that deleting a backtest gives no time back."""

    month = models.DateField()
    kind = models.CharField(max_length=20)
    seconds = models.FloatField()

    class Meta:
        constraints = [models.UniqueConstraint("workspace", "month", "kind", name="one_cpu_use")]
