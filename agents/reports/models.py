from functools import cached_property

from django.db import models

from accounts.models import Record, TenantModel
from agents.reports.figures import Figures
from brokers.models import BrokerAccount


class ReportKind(models.TextChoices):
    BRIEFING = "briefing", "Briefing"
    END_OF_DAY = "end_of_day", "End of day"
    AGENT = "agent", "By an agent"


class ReportSchedule(TenantModel):
    """An account that has none follows these defaults."""

    account = models.OneToOneField(BrokerAccount, models.CASCADE, related_name="+")
    briefing = models.BooleanField(default=True)
    end_of_day = models.BooleanField(default=True)
    commentary = models.BooleanField(default=False)

    @classmethod
    def of(cls, account: BrokerAccount) -> "ReportSchedule":
        stored: ReportSchedule | None = cls.objects.filter(account=account).first()
        return stored or cls(workspace_id=account.workspace_id, account=account)

    @property
    def kinds(self) -> list[ReportKind]:
        chosen = {ReportKind.END_OF_DAY: self.end_of_day, ReportKind.BRIEFING: self.briefing}
        return [kind for kind, is_on in chosen.items() if is_on]


class Report(Record):
    kind = models.CharField(max_length=10, choices=ReportKind)
    title = models.TextField()
    # What an agent writes outside a tick has neither an account nor figures.
    account = models.ForeignKey(BrokerAccount, models.CASCADE, null=True, related_name="+")
    agent = models.ForeignKey("agents.Agent", models.SET_NULL, null=True, related_name="+")
    # By the account's clock.
    as_of = models.DateTimeField()
    # Only a scheduled report has a trading day, and only such a one begins the next one's period.
    day = models.DateField(null=True)
    stored_figures = models.JSONField(null=True)
    bookmark = models.JSONField(default=dict)

    # A model's words: the commentary, or all that an agent wrote.
    text = models.TextField(blank=True)
    news = models.JSONField(default=list)
    events = models.JSONField(default=list)
    research = models.JSONField(default=list)
    # Why a part is missing.
    notes = models.JSONField(default=list)
    # The parts that a worker has yet to add, and when one may next take that on.
    awaited = models.JSONField(default=list)
    due_at = models.DateTimeField(null=True)
    attempts = models.PositiveSmallIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint("account", "kind", "day", name="one_report_a_day")]
        indexes = [
            models.Index("workspace", "created_at", name="reports_by_time"),
            models.Index("due_at", name="unfinished", condition=models.Q(due_at__isnull=False)),
        ]

    @cached_property
    def figures(self) -> Figures | None:
        return Figures.model_validate(self.stored_figures) if self.stored_figures else None

    @property
    def status(self) -> str:
        return "preparing" if self.due_at else "ready"
