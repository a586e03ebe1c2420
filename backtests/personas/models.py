from django.db import models

from accounts.models import TenantModel
from brokers.fields import Exact


class Hindsight(models.TextChoices):
    """Why the model may remember the period."""

    BEFORE_CUTOFF = "before_cutoff", "Before cut-off"
    UNKNOWN_CUTOFF = "unknown_cutoff", "Cut-off unknown"


class PersonaRun(TenantModel):
    """What a persona's backtest has beyond a code agent's."""

    backtest = models.OneToOneField("backtests.Backtest", models.CASCADE, related_name="persona")
    decide_every = models.PositiveIntegerField()
    planned_decisions = models.PositiveIntegerField()
    blind = models.BooleanField()
    # As they were at the start. With no model, both are empty.
    model_key = models.CharField(max_length=40, blank=True)
    model = models.TextField(blank=True)
    priced = models.BooleanField(default=False)
    training_cutoff = models.DateField(null=True)
    hindsight = models.CharField(max_length=20, choices=Hindsight, blank=True)
    # The backtest whose recorded decisions this one plays again.
    repeats = models.ForeignKey("backtests.Backtest", models.SET_NULL, null=True, related_name="+")

    stop_requested = models.BooleanField(default=False)
    # The last bar of a run that was stopped early. A rerun has it from the start.
    stopped_at = models.DateTimeField(null=True)
    why_no_trades = models.JSONField(default=list)

    @property
    def hindsight_warning(self) -> str:
        if not self.hindsight:
            return ""
        if self.training_cutoff:
            cause = f"The period starts before the training cut-off of {self.model}, "
            cause += f"{self.training_cutoff}"
        else:
            cause = f"The training cut-off of {self.model} is unknown"
        blind = " Blind mode makes that harder, but not impossible." if self.blind else ""
        return f"{cause}, so the model may remember what happened.{blind}"


class BacktestDecision(TenantModel):
    """One consultation of the model. From these, the run can be rebuilt without asking again."""

    backtest = models.ForeignKey(
        "backtests.Backtest", models.CASCADE, related_name="decisions", db_index=False
    )
    number = models.PositiveIntegerField()
    time = models.DateTimeField()
    # At the bar's close, before the moves. These are the points of a running backtest's chart.
    equity = models.FloatField()
    # Each has its symbol, intent, evidence, verdict, reason and quantity.
    moves = models.JSONField()
    context = models.TextField()
    notices = models.JSONField()
    steps = models.JSONField()
    input_tokens = models.PositiveIntegerField()
    output_tokens = models.PositiveIntegerField()
    # What its replies cost when they were first given, whichever run paid.
    cost = Exact()

    class Meta:
        constraints = [models.UniqueConstraint("backtest", "number", name="one_backtest_decision")]
