from django.db import models
from django.db.models.functions import Now
from django.utils import timezone

from accounts.encryption import Ciphertext
from accounts.models import Record, TenantModel
from brokers.fields import Exact

DEFAULT_MAX_OUTPUT_TOKENS = 4_096


class OutputMode(models.TextChoices):
    AUTO = "auto", "Chosen for the provider"
    NATIVE = "native", "The server enforces the schema"
    PROMPTED = "prompted", "The prompt describes the schema"


class WorkspaceModel(Record):
    label = models.CharField(max_length=100)
    provider = models.CharField(max_length=20)
    name = models.CharField(max_length=200)
    # Empty for the provider's usual one.
    address = models.CharField(max_length=500, blank=True)
    encrypted_key = Ciphertext(blank=True)
    # US dollars for a million tokens, in place of the price list's.
    input_price = Exact(null=True)
    output_price = Exact(null=True)
    training_cutoff = models.DateField(null=True)
    max_output_tokens = models.PositiveIntegerField(default=DEFAULT_MAX_OUTPUT_TOKENS)
    output_mode = models.CharField(max_length=10, choices=OutputMode, default=OutputMode.AUTO)

    class Meta:
        verbose_name = "model"


class ModelPolicy(TenantModel):
    """A workspace's choices. Its row is also the lock under which money is reserved."""

    default = models.ForeignKey(WorkspaceModel, models.SET_NULL, null=True, related_name="+")
    monthly_budget = Exact(null=True)

    class Meta:
        constraints = [models.UniqueConstraint("workspace", name="one_model_policy")]


class AgentBudget(TenantModel):
    agent = models.OneToOneField("agents.Agent", models.CASCADE, related_name="+")
    monthly_budget = Exact()


class ChargeState(models.TextChoices):
    # Still under way, or its outcome was never learnt. It counts at its worst case.
    RESERVED = "reserved"
    SETTLED = "settled"
    REPLAYED = "replayed"


class ModelCharge(TenantModel):
    """One request. It has no foreign keys, so that deleting an agent gives no money back."""

    time = models.DateTimeField(default=timezone.now)
    agent_id = models.UUIDField(null=True)
    backtest_id = models.UUIDField(null=True, db_index=True)
    purpose = models.TextField()
    model_key = models.CharField(max_length=40)
    state = models.CharField(max_length=10, choices=ChargeState)
    input_tokens = models.PositiveIntegerField(default=0)
    output_tokens = models.PositiveIntegerField(default=0)
    # Null where the price is unknown.
    cost = Exact(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["workspace", "time"], name="charges_by_time"),
            models.Index(fields=["agent_id"], name="charges_by_agent"),
        ]


class RecordedReply(TenantModel):
    """The first reply to a request, as it came."""

    digest = models.CharField(max_length=64)
    text = models.TextField()
    cut_off = models.BooleanField()
    input_tokens = models.PositiveIntegerField()
    output_tokens = models.PositiveIntegerField()
    cost = Exact()
    stored_at = models.DateTimeField(db_default=Now())

    class Meta:
        constraints = [models.UniqueConstraint("workspace", "digest", name="one_recorded_reply")]
