from django.conf import settings
from django.core.serializers.json import DjangoJSONEncoder
from django.db import models
from django.utils import timezone

from accounts.encryption import Ciphertext
from accounts.models import Membership, Record, TenantModel


class NotificationKind(models.TextChoices):
    APPROVAL = "approval", "Approval needed"
    FILL = "fill", "Fill"
    BREAKER = "breaker", "Breaker"
    KILL = "kill", "Kill"
    STALE_FEED = "stale_feed", "Stale feed"
    OVERDUE = "overdue", "Overdue agent"
    UNKNOWN_ORDER = "unknown_order", "Unknown order"
    REPORT = "report", "Report"
    DRIFT = "drift", "Drift"
    EVOLUTION = "evolution", "Evolution"
    MESSAGE = "message", "Agent's message"


class Notification(Record):
    kind = models.CharField(max_length=20, choices=NotificationKind)
    title = models.TextField()
    body = models.TextField(blank=True)
    link = models.TextField(blank=True)
    data = models.JSONField(default=dict, encoder=DjangoJSONEncoder)
    key = models.TextField()
    # The account or agent whose notifications are rationed together, if they are.
    source = models.UUIDField(null=True)
    # Each channel that wants it has been given a delivery.
    routed = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint("workspace", "key", name="one_notification")]
        indexes = [
            models.Index("workspace", "created_at", name="notifications_by_time"),
            models.Index("workspace", name="unrouted", condition=models.Q(routed=False)),
        ]

    @property
    def is_urgent(self) -> bool:
        routine = (NotificationKind.FILL, NotificationKind.REPORT, NotificationKind.MESSAGE)
        return self.kind not in routine

    @property
    def url(self) -> str:
        return self.link and f"{settings.SITE_URL}{self.link}"


class ReadMark(TenantModel):
    membership = models.OneToOneField(Membership, models.CASCADE, related_name="+")
    through = models.DateTimeField()


class Service(models.TextChoices):
    EMAIL = "email"
    TELEGRAM = "telegram"
    SLACK = "slack"
    DISCORD = "discord"
    WEBHOOK = "webhook"


class Channel(Record):
    service = models.CharField(max_length=10, choices=Service)
    name = models.CharField(max_length=100)
    kinds = models.JSONField()
    enabled = models.BooleanField(default=True)
    # As much of where it leads as any member may see.
    target = models.TextField()
    encrypted_destination = Ciphertext()
    encrypted_signing_secret = Ciphertext(blank=True)
    # Whom it emails. It ends with their membership.
    member = models.ForeignKey(Membership, models.CASCADE, null=True, related_name="+")

    # Nothing is sent sooner: a worker has it, it has just sent, or it is failing.
    free_at = models.DateTimeField(default=timezone.now)
    delivered_at = models.DateTimeField(null=True)
    failures_in_a_row = models.PositiveIntegerField(default=0)
    failed_at = models.DateTimeField(null=True)
    last_failure = models.TextField(blank=True)

    @property
    def is_webhook(self) -> bool:
        return self.service == Service.WEBHOOK


class DeliveryStatus(models.TextChoices):
    WAITING = "waiting"
    DELIVERED = "delivered"
    FAILED = "failed"


class Delivery(Record):
    """The outbox, and afterwards the log."""

    channel = models.ForeignKey(Channel, models.CASCADE, related_name="deliveries")
    notification = models.ForeignKey(Notification, models.CASCADE, related_name="+")
    status = models.CharField(max_length=10, choices=DeliveryStatus, default=DeliveryStatus.WAITING)
    due_at = models.DateTimeField(default=timezone.now)
    # Each has its `time`, whether it was `ok`, and a `message`.
    attempts = models.JSONField(default=list)

    class Meta:
        verbose_name_plural = "deliveries"
        indexes = [
            models.Index(
                "channel", "due_at", name="waiting_deliveries", condition=models.Q(status="waiting")
            )
        ]
