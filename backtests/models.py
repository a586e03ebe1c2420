from datetime import date
from functools import cached_property
from typing import Any

from django.db import models

from accounts.models import Record, TenantModel, User
from agents.library.models import PinnedLibrary
from agents.models import AgentVersion
from backtests.engine.window import between
from brokers.by_symbol import stored_totals
from brokers.core.by_symbol import symbol_results
from market.core.series import Series
from market.models import Dataset


class BacktestStatus(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"


UNFINISHED = (BacktestStatus.QUEUED, BacktestStatus.RUNNING)


class Backtest(Record):
    version = models.ForeignKey(AgentVersion, models.CASCADE, related_name="backtests")
    dataset = models.ForeignKey(Dataset, models.PROTECT, related_name="+")
    dataset_sha256 = models.CharField(max_length=64)
    start = models.DateField(null=True)
    end = models.DateField(null=True)
    # Every setting, defaults included, so that a later change of default alters no record.
    settings = models.JSONField()
    params = models.JSONField()
    library = models.ForeignKey(PinnedLibrary, models.RESTRICT, null=True, related_name="+")
    sealed = models.BooleanField()
    envelope = models.JSONField(default=dict)
    goals = models.JSONField(default=list)
    requested_by = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")

    status = models.CharField(max_length=20, choices=BacktestStatus, default=BacktestStatus.QUEUED)
    progress = models.FloatField(default=0)
    # While queued, when a worker was last woken for it. While running, the worker's last report.
    heartbeat_at = models.DateTimeField()
    started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)

    error = models.TextField(blank=True)
    bars = models.PositiveIntegerField(null=True)
    metrics = models.JSONField(null=True)
    warnings = models.JSONField(default=list)
    ignored = models.JSONField(default=dict)

    class Meta:
        indexes = [
            models.Index(
                "heartbeat_at",
                name="unfinished_backtests",
                condition=models.Q(status__in=["queued", "running"]),
            )
        ]

    @property
    def is_finished(self) -> bool:
        return self.status not in UNFINISHED

    @property
    def is_persona(self) -> bool:
        return hasattr(self, "persona")

    @property
    def is_interrupted(self) -> bool:
        """A persona's decisions are kept as they are made, so whatever failed, it can go on."""
        return self.status == BacktestStatus.FAILED and self.is_persona

    @cached_property
    def datasets(self) -> list[Dataset]:
        return [self.dataset, *(each.dataset for each in self.further_datasets.all())]

    @property
    def synthetic(self) -> bool:
        return any(dataset.synthetic for dataset in self.datasets)

    @property
    def first_day(self) -> date:
        return max(self.start or date.min, min(each.first_time for each in self.datasets).date())

    @property
    def last_day(self) -> date:
        return min(self.end or date.max, max(each.last_time for each in self.datasets).date())

    @cached_property
    def by_symbol(self) -> list[dict[str, Any]]:
        if self.status != BacktestStatus.DONE:
            return []
        symbols = [each.symbol for each in self.datasets]
        return symbol_results(symbols, stored_totals(self.trades.all()), self.settings["capital"])

    def load_series(self) -> list[Series]:
        return [between(dataset.load(), self.start, self.end) for dataset in self.datasets]

    def while_claimed(self) -> models.QuerySet["Backtest"]:
        """Empty once it has ended, or has been resumed by another worker."""
        running = Backtest.objects.filter(pk=self.pk, status=BacktestStatus.RUNNING)
        return running.filter(started_at=self.started_at)


class FurtherDataset(TenantModel):
    """A backtest's datasets after its first."""

    backtest = models.ForeignKey(Backtest, models.CASCADE, related_name="further_datasets")
    dataset = models.ForeignKey(Dataset, models.PROTECT, related_name="+")

    class Meta:
        ordering = ["id"]


class BacktestDetail(TenantModel):
    """The bulky parts of a result, apart so that lists and progress reports never load them."""

    backtest = models.OneToOneField(Backtest, models.CASCADE, related_name="detail")
    output = models.TextField(blank=True)
    final_state = models.JSONField(default=dict)
    snapshots = models.JSONField(default=list)
    snapshots_expired = models.BooleanField(db_default=False)
    # One little-endian float64 for each bar, compressed with zlib.
    equity = models.BinaryField(default=b"")
    # A packed Outline, and what `breakdown` gives. The oldest backtests have neither.
    outline = models.BinaryField(default=b"")
    breakdown = models.JSONField(default=dict)


class BacktestTrade(TenantModel):
    backtest = models.ForeignKey(Backtest, models.CASCADE, related_name="trades", db_index=False)
    number = models.PositiveIntegerField()
    symbol = models.CharField(max_length=40)
    side = models.CharField(max_length=5, choices=[("long", "long"), ("short", "short")])
    entry_time = models.DateTimeField()
    exit_time = models.DateTimeField()
    quantity = models.FloatField()
    entry_price = models.FloatField()
    exit_price = models.FloatField()
    pnl = models.FloatField()
    fees = models.FloatField()
    exit_reason = models.TextField()
    entry_reason = models.TextField(blank=True)
    stop_loss = models.FloatField(null=True)
    take_profit = models.FloatField(null=True)
    # Fractions of the entry price. The oldest backtests have none.
    best_excursion = models.FloatField(null=True)
    worst_excursion = models.FloatField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint("backtest", "number", name="one_backtest_trade")]


# Django finds an app's tables through this module.
import backtests.deployment.models  # noqa: E402
import backtests.evolution.models  # noqa: E402
import backtests.personas.models  # noqa: E402
import backtests.turns.models  # noqa: E402
import backtests.validation.models  # noqa: E402, F401
