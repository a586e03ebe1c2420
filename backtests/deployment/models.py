from django.db import models

from accounts.models import TenantModel, User
from agents.models import Agent, Run


class Requirements(TenantModel):
    """What a workspace asks of an agent before it may start on real money."""

    backtested = models.BooleanField(default=False)
    validated = models.BooleanField(default=False)
    on_paper = models.BooleanField(default=False)
    paper_days = models.PositiveSmallIntegerField(default=0)

    class Meta:
        verbose_name_plural = "requirements"
        constraints = [models.UniqueConstraint("workspace", name="one_set_of_requirements")]


class DriftRule(TenantModel):
    """While it exists, a run that does worse than its range drops the agent to approval."""

    agent = models.OneToOneField(Agent, models.CASCADE, related_name="drift_rule")
    set_by = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")


class DriftAlert(TenantModel):
    """One for each side, so that a person who arms the agent again is not overruled."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="drift_alerts", db_index=False)
    side = models.CharField(max_length=10)

    class Meta:
        constraints = [models.UniqueConstraint("run", "side", name="one_drift_alert")]
