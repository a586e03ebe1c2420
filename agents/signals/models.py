from django.db import models

from accounts.models import Record, TenantModel


class SignalAddress(TenantModel):
    agent = models.OneToOneField("agents.Agent", models.CASCADE, related_name="+")
    digest = models.CharField(max_length=64, unique=True)


class AlertStatus(models.TextChoices):
    ACCEPTED = "accepted"
    # It could not be read, or the agent was not running.
    REFUSED = "refused"


class Alert(Record):
    """One request to an agent's address. Its sender shows little, so each outcome is kept."""

    agent = models.ForeignKey("agents.Agent", models.CASCADE, related_name="+")
    text = models.TextField()
    # The same for a duplicate.
    fingerprint = models.CharField(max_length=64)
    status = models.CharField(max_length=10, choices=AlertStatus)
    cause = models.TextField(blank=True)
    duplicates = models.PositiveIntegerField(default=0)

    class Meta:
        indexes = [
            models.Index("agent", "fingerprint", name="alerts_by_fingerprint"),
            models.Index("agent", "created_at", name="alerts_by_time"),
        ]


class Reversal(TenantModel):
    """The entry of an alert that turns a position round. It waits for the exit to fill."""

    run = models.ForeignKey("agents.Run", models.CASCADE, related_name="+")
    alert = models.ForeignKey(Alert, models.CASCADE, related_name="+")
    symbol = models.CharField(max_length=40)
    intent = models.JSONField()
