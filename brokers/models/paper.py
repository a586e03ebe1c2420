"""The paper broker's own records. Like a real broker's, they are apart from our books."""

from django.db import models

from accounts.models import TenantModel
from brokers.fields import Exact
from brokers.models.books import BrokerAccount


class _AtPaperBroker(TenantModel):
    account = models.ForeignKey(BrokerAccount, models.PROTECT, related_name="+")
    book = models.CharField(max_length=40)
    symbol = models.CharField(max_length=40)

    class Meta:
        abstract = True


class PaperOrder(_AtPaperBroker):
    client_id = models.CharField(max_length=64)
    action = models.CharField(max_length=5)
    terms = models.JSONField()
    quantity = Exact(null=True)
    amount = Exact(null=True)
    kind = models.CharField(max_length=10)
    price = Exact(null=True)
    stop_loss = Exact(null=True)
    take_profit = Exact(null=True)
    # By the wall clock, on a feed. Bars from before it, which may still arrive, do not fill it.
    placed = models.BigIntegerField(null=True)
    status = models.CharField(max_length=10)
    cause = models.TextField(blank=True)

    class Meta:
        constraints = [models.UniqueConstraint("account", "client_id", name="one_paper_order")]
        indexes = [
            models.Index(
                "account", name="working_paper_orders", condition=models.Q(status="working")
            )
        ]


class PaperPosition(_AtPaperBroker):
    """Its stop and target belong to the position, so they follow its size."""

    direction = models.SmallIntegerField()
    quantity = Exact()
    terms = models.JSONField()
    stop_loss = Exact(null=True)
    take_profit = Exact(null=True)
    # A person moves a level partway through a bar, and the part before must not hit the new one.
    moved_at = models.BigIntegerField(null=True)
    earlier_stop_loss = Exact(null=True)
    earlier_take_profit = Exact(null=True)
    # Up to when borrowing and funding have been charged.
    charged_to = models.BigIntegerField(null=True)
    # Its stop was hit, and the cap on volume has left some of it to close.
    stopped = models.BooleanField(default=False)

    class Meta:
        constraints = [
            models.UniqueConstraint("account", "book", "symbol", name="one_paper_position")
        ]


class PaperExecution(_AtPaperBroker):
    client_id = models.CharField(max_length=64, blank=True)
    action = models.CharField(max_length=5)
    quantity = Exact()
    price = Exact()
    fee = Exact()
    time = models.BigIntegerField()
    level = models.CharField(max_length=20, blank=True)
