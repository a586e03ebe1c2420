from functools import cached_property
from typing import Any

from django.db import models

from accounts.models import Record, TenantModel, User
from agents.library.models import PinnedLibrary
from agents.models import AgentVersion
from backtests.engine.validation.plan import Plan


class Optimisation(Record):
    version = models.ForeignKey(AgentVersion, models.CASCADE, related_name="optimisations")
    library = models.ForeignKey(PinnedLibrary, models.RESTRICT, null=True, related_name="+")
    # Each dataset's id, name, symbol and sha256. The report outlives them.
    prices = models.JSONField()
    synthetic = models.BooleanField()
    first_day = models.DateField()
    last_day = models.DateField()
    settings = models.JSONField()
    # Those that are not searched.
    params = models.JSONField()
    choices = models.JSONField()
    workers = models.PositiveSmallIntegerField()
    requested_by = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")

    # As a backtest's.
    status = models.CharField(max_length=20, default="queued")
    # When a worker last reported, or was last woken.
    heartbeat_at = models.DateTimeField()
    finished_at = models.DateTimeField(null=True)
    error = models.TextField(blank=True)
    report = models.JSONField(null=True)

    @cached_property
    def plan(self) -> Plan:
        return Plan(**self.choices)

    @property
    def is_finished(self) -> bool:
        return self.status not in ("queued", "running")

    @property
    def verdict(self) -> Any:
        return self.report and self.report["verdict"]

    @cached_property
    def progress(self) -> float:
        pieces = self.plan.trial_count + self.plan.folds + 1
        return 1 if self.report else round(self.trials.filter(is_done=True).count() / pieces, 4)


class Trial(TenantModel):
    """A `Piece` of an optimisation. Those with a fold come last."""

    optimisation = models.ForeignKey(
        Optimisation, models.CASCADE, related_name="trials", db_index=False
    )
    number = models.PositiveIntegerField()
    place = models.JSONField()
    fold = models.PositiveSmallIntegerField(null=True)
    # Which lane has it, and when that last showed that it is alive.
    lane = models.UUIDField(null=True)
    claimed_at = models.DateTimeField(null=True)
    claims = models.PositiveSmallIntegerField(default=0)
    is_done = models.BooleanField(default=False)
    metrics = models.JSONField(default=dict)
    # Emptied once the report stands.
    returns = models.BinaryField(default=b"")
    error = models.TextField(blank=True)

    class Meta:
        constraints = [models.UniqueConstraint("optimisation", "number", name="one_trial")]


class Attempt(TenantModel):
    """A strategy whose result on some data has been seen. No deletion takes it back."""

    # The agent that all forks descend from.
    family = models.UUIDField()
    substance = models.CharField(max_length=64)
    # The digest of its code, while the latest search that it was in was not robust.
    doubted_code = models.CharField(max_length=64, blank=True)
    symbol = models.CharField(max_length=40)
    first_day = models.DateField()
    last_day = models.DateField()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                *("workspace", "family", "substance", "symbol", "first_day", "last_day"),
                name="one_attempt",
            )
        ]
