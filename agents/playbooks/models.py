from datetime import datetime
from functools import cached_property

from django.db import models

from accounts.models import Membership, Record, TenantModel, User
from agents.playbooks.config import Config, Mode
from agents.playbooks.sections import trades
from brokers.fields import Exact
from brokers.models import BrokerAccount


class Strategy(Record):
    agent = models.ForeignKey("agents.Agent", models.CASCADE, related_name="strategies")
    # What people know as its id: `agent-slug.strategy-slug`. No renaming changes it.
    key = models.CharField(max_length=130)
    version = models.PositiveIntegerField(default=0)
    # The agent's request to run the current version for real: a `reason` and a `config`.
    proposal = models.JSONField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint("workspace", "key", name="one_strategy_key")]

    @cached_property
    def current(self) -> "StrategyVersion":
        return self.versions.get(number=self.version)


class StrategyVersion(Record):
    """It never changes."""

    strategy = models.ForeignKey(Strategy, models.CASCADE, related_name="versions")
    number = models.PositiveIntegerField()
    name = models.CharField(max_length=100)
    description = models.TextField(blank=True)
    instructions = models.TextField()
    # Only the keys that were given.
    config = models.JSONField()
    author = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    by_agent = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint("strategy", "number", name="one_strategy_version")]

    @property
    def trades(self) -> bool:
        return trades(self.instructions)

    @property
    def settings(self) -> Config:
        return Config.model_validate(self.config)


class Session(Record):
    """One launch on one account. Loops are numbered apart from experiments."""

    agent = models.ForeignKey("agents.Agent", models.CASCADE, related_name="sessions")
    persona = models.ForeignKey("agents.AgentVersion", models.CASCADE, related_name="+")
    account = models.ForeignKey(BrokerAccount, models.PROTECT, related_name="+")
    # A dry run has none.
    run = models.OneToOneField("agents.Run", models.CASCADE, null=True, related_name="session")
    # Empty for the default playbook. The journal outlives a strategy, and so keeps its own copy.
    strategy_key = models.CharField(max_length=130, blank=True)
    strategy_version = models.PositiveIntegerField(null=True)
    playbook = models.ForeignKey(StrategyVersion, models.SET_NULL, null=True, related_name="+")
    is_experiment = models.BooleanField()
    number = models.PositiveIntegerField()
    # The strategy's, with the launch's overrides.
    config = models.JSONField()
    started_by = models.ForeignKey(Membership, models.SET_NULL, null=True, related_name="+")

    tick_count = models.PositiveIntegerField(default=0)
    # By the account's clock.
    next_tick_at = models.DateTimeField(null=True)
    peak_equity = Exact(default=0)
    is_paused = models.BooleanField(default=False)

    # The rest is of a dry run.
    claimed_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)
    failure = models.TextField(blank=True)
    seen_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")

    class Meta:
        constraints = [
            models.UniqueConstraint("agent", "is_experiment", "number", name="one_session")
        ]

    def __str__(self) -> str:
        return f"{'Experiment' if self.is_experiment else 'Session'} {self.number}"

    @cached_property
    def settings(self) -> Config:
        return Config.model_validate(self.config)

    @property
    def section(self) -> str:
        return f"{'experiment' if self.is_experiment else 'run'}:{self.number}"

    @property
    def is_dry(self) -> bool:
        return self.settings.execution_mode == Mode.DRY_RUN

    @property
    def trades(self) -> bool:
        """While it is under way, and so still has its playbook."""
        return self.playbook is None or self.playbook.trades

    @property
    def has_ticks_left(self) -> bool:
        most = 1 if self.is_experiment else self.settings.max_ticks
        return not most or self.tick_count < most

    @property
    def ended_at(self) -> datetime | None:
        return self.run.ended_at if self.run else self.finished_at

    @property
    def ending(self) -> str:
        return self.run.ending if self.run else self.failure

    @property
    def status(self) -> str:
        if self.ended_at:
            return "failed" if self.failure else "done" if self.is_dry else "ended"
        return "paused" if self.is_paused else "running"


UNDER_WAY = models.Q(run=None, finished_at=None) | models.Q(run__isnull=False, run__ended_at=None)


class TickStatus(models.TextChoices):
    THINKING = "thinking"
    DONE = "done"
    FAILED = "failed"
    INTERRUPTED = "interrupted"


class Tick(Record):
    session = models.ForeignKey(Session, models.CASCADE, related_name="ticks")
    number = models.PositiveIntegerField()
    # By the account's clock.
    time = models.DateTimeField()
    status = models.CharField(max_length=12, choices=TickStatus, default=TickStatus.THINKING)
    risk = models.JSONField()
    # As far as it got: the prompts, the tool calls with their results, and the answer.
    transcript = models.JSONField(default=dict)
    failure = models.TextField(blank=True)
    # What a dry run would have done.
    withheld = models.JSONField(default=list)
    cost = Exact(default=0)

    class Meta:
        constraints = [models.UniqueConstraint("session", "number", name="one_tick")]


class JournalNote(TenantModel):
    """What an agent wrote down. Its later ticks read the learnings, and their session's notes."""

    agent = models.ForeignKey("agents.Agent", models.CASCADE, related_name="+")
    session = models.ForeignKey(Session, models.CASCADE, null=True, related_name="notes")
    is_learning = models.BooleanField()
    # By the account's clock.
    time = models.DateTimeField()
    text = models.TextField()
