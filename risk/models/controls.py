from django.db import models
from django.utils import timezone

from accounts.models import Record, TenantModel, User
from brokers.models import Book, BrokerAccount


class Guard(TenantModel):
    """A book's mandate, record and breaker. Stopping and starting an agent resets none of it."""

    book = models.OneToOneField(Book, models.PROTECT, related_name="guard")
    autonomy = models.CharField(max_length=10)
    envelope = models.JSONField()
    goals = models.JSONField()
    # Those of the playbook that was last started on the book.
    playbook_limits = models.JSONField(default=dict)
    # Whose consent full auto rests on.
    armed_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    watch = models.JSONField()
    breaker = models.TextField(blank=True)
    # Causes that held at the last reset. Each trips again only after it has cleared.
    excused = models.JSONField(default=list)


class Limits(TenantModel):
    """An account's envelope, or with no account, the workspace's."""

    account = models.ForeignKey(BrokerAccount, models.CASCADE, null=True, related_name="+")
    envelope = models.JSONField()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["workspace", "account"], name="one_envelope", nulls_distinct=False
            )
        ]


class SecondPersonRule(TenantModel):
    """In force while the row exists."""

    class Meta:
        constraints = [models.UniqueConstraint("workspace", name="one_second_person_rule")]


class LimitChange(Record):
    """A loosening that waits for a second person."""

    scope = models.CharField(max_length=10)
    target = models.UUIDField()
    summary = models.TextField()
    limits = models.JSONField()
    requested_by = models.ForeignKey(User, models.PROTECT, related_name="+")


class HaltScope(models.TextChoices):
    AGENT = "agent"
    ACCOUNT = "account"
    WORKSPACE = "workspace"


class Halt(Record):
    """In force while the row exists. The ledger has its history."""

    scope = models.CharField(max_length=10, choices=HaltScope)
    target = models.UUIDField()
    by_staff = models.BooleanField(default=False)
    user = models.ForeignKey(User, models.PROTECT, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint("workspace", "target", name="one_halt")]


class PlatformHalt(models.Model):
    user = models.ForeignKey(User, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)
    lifted_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    lifted_at = models.DateTimeField(null=True)


class Disclaimer(models.Model):
    version = models.AutoField(primary_key=True)
    text = models.TextField()
    published_at = models.DateTimeField(default=timezone.now)
    published_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")


class Consent(TenantModel):
    user = models.ForeignKey(User, models.PROTECT, related_name="+")
    disclaimer = models.ForeignKey(Disclaimer, models.PROTECT, related_name="+")
    time = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint("workspace", "user", "disclaimer", name="one_consent")
        ]
