from functools import cached_property

from django.db import models
from django.db.models.functions import Now

from accounts.models import Record, TenantModel, User
from agents.library.models import PinnedLibrary
from brokers.models import Book, BrokerAccount
from risk.core.gate import AUTONOMIES


class AgentKind(models.TextChoices):
    CODE = "code"
    PERSONA = "persona"
    SIGNAL = "signal"


class AgentStatus(models.TextChoices):
    DRAFT = "draft"
    READY = "ready"
    RUNNING = "running"
    STOPPED = "stopped"
    HALTED = "halted"
    ERROR = "error"


class Agent(Record):
    name = models.CharField(max_length=100)
    description = models.TextField(blank=True)
    # The first part of its strategies' ids, from its name when it got the first.
    slug = models.CharField(max_length=60, blank=True)
    kind = models.CharField(max_length=20, choices=AgentKind, default=AgentKind.CODE)
    status = models.CharField(max_length=20, choices=AgentStatus)
    error_log = models.TextField(blank=True)
    version = models.PositiveIntegerField(default=1)
    # The fields of a `Persona`, if it is one.
    persona = models.JSONField(default=dict)
    params = models.JSONField(default=dict)
    # A fork of a result loads the indicators and agents that ran, until it is unpinned.
    library = models.ForeignKey(PinnedLibrary, models.RESTRICT, null=True, related_name="+")
    # Only the backtest settings that were chosen, so that the others follow their defaults.
    settings = models.JSONField(default=dict)
    accounts: models.ManyToManyField = models.ManyToManyField(
        BrokerAccount, through="AgentAccount", related_name="+"
    )
    symbols = models.JSONField(default=list)
    interval = models.CharField(max_length=20, blank=True)
    warmup_bars = models.PositiveIntegerField(null=True)
    autonomy = models.CharField(
        max_length=10, choices=[(each, each) for each in AUTONOMIES], default="advisory"
    )
    envelope = models.JSONField(default=dict)
    goals = models.JSONField(default=list)
    # The names of the tools that its model may call. Null allows those that are on by default.
    tools = models.JSONField(null=True)
    # Only the fields of a `Budget` that were chosen.
    tool_budget = models.JSONField(default=dict)
    # What it was forked from, parent first. It is no foreign key, so it outlives them.
    lineage = models.JSONField(default=list)
    updated_at = models.DateTimeField(auto_now=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                "workspace", "slug", name="one_agent_slug", condition=~models.Q(slug="")
            )
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def is_persona(self) -> bool:
        return self.kind == AgentKind.PERSONA

    @property
    def is_signal(self) -> bool:
        return self.kind == AgentKind.SIGNAL

    @property
    def has_code(self) -> bool:
        return self.kind == AgentKind.CODE

    @cached_property
    def current_version(self) -> "AgentVersion":
        return self.versions.get(number=self.version)

    @cached_property
    def running_version(self) -> int | None:
        return self.runs.filter(ended_at=None).values_list("version__number", flat=True).first()


class AgentVersion(Record):
    """Code as it was saved, or a persona's choices and the prompt they made. It never changes."""

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="versions")
    number = models.PositiveIntegerField()
    code = models.TextField()
    prompt = models.TextField(blank=True)
    choices = models.JSONField(default=dict)
    author = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint("agent", "number", name="one_version")]


class AgentAccount(TenantModel):
    agent = models.ForeignKey(Agent, models.CASCADE, related_name="+")
    account = models.ForeignKey(BrokerAccount, models.CASCADE, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint("agent", "account", name="one_agent_account")]


class Run(Record):
    """One version of an agent, on one of its books, from a start to a stop."""

    agent = models.ForeignKey(Agent, models.CASCADE, related_name="runs")
    version = models.ForeignKey(AgentVersion, models.CASCADE, related_name="+")
    book = models.ForeignKey(Book, models.PROTECT, related_name="+")
    context = models.JSONField()
    # Its book's settings at the start. The next run replaces those.
    settings = models.JSONField(default=dict)
    library = models.ForeignKey(PinnedLibrary, models.RESTRICT, null=True, related_name="+")
    # Its ticks ask a model, and so have workers of their own.
    thinks = models.BooleanField(default=False)
    # Alerts decide for it.
    listens = models.BooleanField(default=False)
    # Places in the replay. Bars before the first only warm the agent up.
    first_bar = models.PositiveIntegerField(default=0)
    next_bar = models.PositiveIntegerField(default=0)
    # On a feed: the ids of its symbols' streams, then of their minute streams, which fill orders.
    streams = models.JSONField(default=list)
    # For each symbol, the end of the last bar that was fed, in microseconds.
    places = models.JSONField(default=list)
    warmup_bars = models.PositiveIntegerField(default=0)
    # Set while no worker has the run and it waits for the bar that closes then.
    awaits = models.DateTimeField(null=True)
    calls = models.PositiveIntegerField(default=0)
    epoch = models.PositiveBigIntegerField(default=0)
    # The process that ticked it last, and so has its sandbox.
    worker = models.TextField(blank=True, db_default="")
    due_at = models.DateTimeField()
    # Set while its ticks raise an error of ours, since each attempt moves `due_at` on.
    failing_since = models.DateTimeField(null=True)
    output = models.TextField(blank=True)
    ended_at = models.DateTimeField(null=True)
    ending = models.TextField(blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint("book", name="one_live_run", condition=models.Q(ended_at=None))
        ]

    @property
    def kind(self) -> AgentKind:
        """Its agent's, without reading that."""
        if self.thinks:
            return AgentKind.PERSONA
        return AgentKind.SIGNAL if self.listens else AgentKind.CODE


class Call(TenantModel):
    """What a run's agent was fed and what it answered, from which its process can be rebuilt."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="+", db_index=False)
    number = models.PositiveIntegerField()
    bar = models.JSONField()
    callbacks = models.JSONField()
    signal = models.JSONField()
    decided_at = models.DateTimeField(db_default=Now())

    class Meta:
        constraints = [models.UniqueConstraint("run", "number", name="one_call")]


# Django finds an app's tables through this module.
import agents.conversations.models  # noqa: E402
import agents.llm.models  # noqa: E402
import agents.personas.models  # noqa: E402
import agents.playbooks.models  # noqa: E402
import agents.remote.models  # noqa: E402
import agents.reports.models  # noqa: E402
import agents.routines.models  # noqa: E402
import agents.signals.models  # noqa: E402, F401
