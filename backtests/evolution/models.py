from decimal import Decimal
from functools import cached_property

from django.db import models

from accounts.models import Record, TenantModel, User
from agents.library.models import PinnedLibrary
from agents.llm.models import ModelCharge
from agents.models import Agent, AgentVersion
from backtests.evolution.config import Config

STAGES = ("reflect", "remember", "propose", "test", "curate", "promote")


class Evolution(TenantModel):
    """An agent's choices. What starts by itself acts as whoever saved them last."""

    agent = models.OneToOneField(Agent, models.CASCADE, related_name="evolution")
    choices = models.JSONField(default=dict)
    set_by = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    is_watched = models.BooleanField(default=False)
    # Runs and backtests that ended before this start no cycle.
    looked_at = models.DateTimeField()
    # Those that stand, so that one drawdown or streak starts one cycle.
    warnings = models.JSONField(default=list)
    # Why the journal could not be written, and when to try again.
    trouble = models.TextField(blank=True)
    journal_due_at = models.DateTimeField(null=True)

    @property
    def config(self) -> Config:
        return Config(**self.choices)


class Cycle(Record):
    agent = models.ForeignKey(Agent, models.CASCADE, related_name="cycles")
    version = models.ForeignKey(AgentVersion, models.CASCADE, related_name="+")
    library = models.ForeignKey(PinnedLibrary, models.RESTRICT, null=True, related_name="+")
    # The params, settings, envelope and goals that the agent had.
    terms = models.JSONField()
    choices = models.JSONField()
    trigger = models.CharField(max_length=20)
    user = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    # What it reflects on: a backtest, or with none the agent's own trading, between these times.
    backtest_id = models.UUIDField(null=True)
    seen_from = models.DateTimeField()
    seen_to = models.DateTimeField()
    # What it tests on: each dataset's id, name, symbol and sha256, and the first and last bar.
    prices = models.JSONField(default=list)
    synthetic = models.BooleanField(default=False)
    tested_from = models.DateTimeField()
    tested_to = models.DateTimeField()

    # As a backtest's.
    status = models.CharField(max_length=20, default="queued")
    progress = models.FloatField(default=0)
    heartbeat_at = models.DateTimeField()
    started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)
    error = models.TextField(blank=True)
    deaths = models.PositiveSmallIntegerField(default=0)
    # What each finished stage came to, in order.
    summaries = models.JSONField(default=list)
    # Each has its kind, text and the decisions that it cites.
    findings = models.JSONField(default=list)
    contradictions = models.JSONField(default=list)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                "agent", name="one_cycle", condition=models.Q(status__in=["queued", "running"])
            )
        ]

    @cached_property
    def config(self) -> Config:
        return Config(**self.choices)

    @property
    def is_finished(self) -> bool:
        return self.status not in ("queued", "running")

    @property
    def outcome(self) -> str:
        """The latest summary, unless a person has since acted on it."""
        promotion = getattr(self, "promotion", None)
        if promotion and promotion.rolled_back_at:
            return "Promoted, and rolled back."
        if promotion and promotion.confirmed_by:
            return f"Promoted by {promotion.confirmed_by}."
        return self.summaries[-1] if self.summaries else ""

    @property
    def stages(self) -> list[dict[str, str]]:
        done = len(self.summaries)
        states = ["done"] * done + [self.status] + ["waiting"] * len(STAGES)
        texts = [*self.summaries[:-1], self.outcome, *[""] * len(STAGES)]
        return [
            {"name": name, "status": state, "summary": text}
            for name, state, text in zip(STAGES, states, texts, strict=False)
        ]

    @property
    def cost(self) -> Decimal:
        charges = ModelCharge.objects.filter(backtest_id=self.id)
        return charges.aggregate(total=models.Sum("cost"))["total"] or Decimal(0)

    @cached_property
    def winner(self) -> "Candidate | None":
        return self.candidates.filter(is_winner=True).first()

    def while_claimed(self) -> models.QuerySet["Cycle"]:
        return Cycle.objects.filter(pk=self.pk, status="running", started_at=self.started_at)


class Candidate(TenantModel):
    """The present policy or parameters, a hypothesis, or the merge of those that passed."""

    CURRENT, HYPOTHESIS, MERGED = "current", "hypothesis", "merged"

    cycle = models.ForeignKey(Cycle, models.CASCADE, related_name="candidates", db_index=False)
    number = models.PositiveSmallIntegerField()
    kind = models.CharField(max_length=10)
    idea = models.TextField()
    # A persona's whole `policy`, or all of a code agent's `params`.
    value = models.JSONField()
    substance = models.CharField(max_length=64)
    # For each finished fold: its returns, trade counts and a digest of its trades.
    folds = models.JSONField(default=list)
    metrics = models.JSONField(null=True)
    gates = models.JSONField(default=list)
    passed = models.BooleanField(null=True)
    is_winner = models.BooleanField(default=False)

    class Meta:
        ordering = ["number"]
        constraints = [models.UniqueConstraint("cycle", "number", name="one_candidate")]


class Promotion(Record):
    """A node of the tree. Its parent is the one that was in force when it was made."""

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="promotions")
    cycle = models.OneToOneField(Cycle, models.CASCADE, related_name="promotion")
    parent = models.ForeignKey("self", models.CASCADE, null=True, related_name="+")
    version = models.PositiveIntegerField()
    before = models.JSONField()
    after = models.JSONField()
    # Empty if it was automatic.
    confirmed_by = models.TextField(blank=True)
    rolled_back_at = models.DateTimeField(null=True)


class Lesson(Record):
    """A finding that recurred. Until it is retired, a memory has its text."""

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="lessons")
    kind = models.CharField(max_length=20)
    text = models.TextField()
    # The findings that were merged into it, each with its cycle.
    evidence = models.JSONField()
    # The contradiction that retired it.
    retirement = models.JSONField(null=True)

    @property
    def memory_key(self) -> str:
        return f"lesson-{self.id}"


class DailyNote(TenantModel):
    agent = models.ForeignKey(Agent, models.CASCADE, related_name="daily_notes", db_index=False)
    day = models.DateField()
    observations = models.JSONField()
    errors = models.JSONField()
    opportunities = models.JSONField()

    class Meta:
        constraints = [models.UniqueConstraint("agent", "day", name="one_daily_note")]
