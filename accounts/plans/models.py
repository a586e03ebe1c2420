from django.conf import settings
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.db.models.functions import Now

QUOTAS = {
    "agents": "agents",
    "concurrent_backtests": "backtests at once",
    "cpu_minutes": "CPU minutes a month",
    "storage_mb": "storage in MB",
    "model_spend": "model spend a month",
}
_MOST = 1_000_000_000


def _quota(name: str, meaning: str, least: int = 0) -> models.PositiveIntegerField:
    bounds = [MinValueValidator(least), MaxValueValidator(_MOST)]
    return models.PositiveIntegerField(
        QUOTAS[name], null=True, blank=True, validators=bounds, help_text=meaning
    )


class Plan(models.Model):
    """A quota that is null limits nothing."""

    name = models.CharField(max_length=100, unique=True)
    agents = _quota("agents", "Of any kind, running or not.")
    concurrent_backtests = _quota(
        "concurrent_backtests", "Further ones wait in the queue.", least=1
    )
    cpu_minutes = _quota("cpu_minutes", "For backtests, optimisations and cycles.")
    storage_mb = _quota("storage_mb", "The ledger and trading records do not count.")
    model_spend = models.DecimalField(
        QUOTAS["model_spend"],
        max_digits=11,
        decimal_places=2,
        null=True,
        blank=True,
        validators=[MinValueValidator(0)],
        help_text="US dollars, on the operator's model.",
    )
    is_default = models.BooleanField("default for new workspaces", default=False)

    class Meta:
        ordering = ["name"]
        constraints = [
            models.UniqueConstraint(
                "is_default", name="one_default_plan", condition=models.Q(is_default=True)
            )
        ]

    def __str__(self) -> str:
        return self.name


class PlanChange(models.Model):
    """The audit log of plans, which belong to no workspace."""

    time = models.DateTimeField(db_default=Now())
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    summary = models.TextField()
