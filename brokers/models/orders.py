from dataclasses import replace
from decimal import Decimal

from django.db import models

from accounts.models import Record, TenantModel
from brokers.core.intents import ENTRIES, EXITS
from brokers.core.orders import OPEN, PROTECT, OrderRequest, Status, side_of
from brokers.fields import Exact
from brokers.models.books import Book, BrokerAccount

_IS_OPEN = models.Q(status__in=[status.value for status in OPEN])
# The same, for statements that are written out.
IS_OPEN = f"status IN {tuple(status.value for status in OPEN)}"


class Origin(models.TextChoices):
    AGENT = "agent"
    PERSON = "person"
    # Flattening, liquidation, and stops and targets that the broker filled.
    SYSTEM = "system"
    # Traded at the broker by hand, or by another program.
    EXTERNAL = "external"


class Order(Record):
    account = models.ForeignKey(BrokerAccount, models.PROTECT, related_name="orders")
    book = models.ForeignKey(Book, models.PROTECT, related_name="orders")
    client_id = models.CharField(max_length=120)
    origin = models.CharField(max_length=10, choices=Origin)
    symbol = models.CharField(max_length=40)
    action = models.CharField(max_length=5)
    kind = models.CharField(max_length=10, default="market")
    price = Exact(null=True)
    # Until it fills, an estimate if the order is for an amount. Zero while it waits to be sized.
    quantity = Exact()
    by_amount = models.BooleanField(default=False)
    amount = Exact(null=True)
    # What it counts for against limits while it is open.
    notional = Exact(default=0)
    stop_loss = Exact(null=True)
    take_profit = Exact(null=True)
    at_once = models.BooleanField(default=False)
    takes_levels = models.BooleanField(default=False)
    reason = models.TextField(blank=True)
    # The price at which the gate judged it.
    quoted = Exact(null=True)
    # By the account's clock. For an order that waits for the market to open, it is that time.
    time = models.DateTimeField()

    status = models.CharField(max_length=10, choices=[(each.value, each.value) for each in Status])
    cause = models.TextField(blank=True)
    cancel_requested = models.BooleanField(default=False)
    # The intent that takes its place once it has been cancelled.
    replacement = models.JSONField(null=True)
    sent_at = models.DateTimeField(null=True)
    # What has been booked of it, and a real broker's own handle on it.
    filled = Exact(default=0)
    # The broker says that more has filled than its history shows yet.
    awaits_fills = models.BooleanField(default=False)
    # Since when look-ups have not found it, or its fills.
    unseen_since = models.DateTimeField(null=True)
    reference = models.TextField(blank=True)
    changed_at = models.DateTimeField(auto_now=True)

    class Meta:
        constraints = [models.UniqueConstraint("account", "client_id", name="one_order")]
        indexes = [
            models.Index("account", "time", name="orders_by_time"),
            models.Index("account", name="open_orders", condition=_IS_OPEN),
            models.Index("book", name="open_orders_by_book", condition=_IS_OPEN),
        ]

    @property
    def side(self) -> str:
        return side_of(self.action)

    @property
    def is_open(self) -> bool:
        return self.status in OPEN

    @property
    def is_entry(self) -> bool:
        return self.action in ENTRIES

    @property
    def is_exit(self) -> bool:
        return self.action in EXITS and self.kind != PROTECT

    @property
    def is_unsized(self) -> bool:
        """An entry that waits for its book's exits and, unless `at_once`, for its next bar."""
        return self.status == Status.WAITING and self.is_entry and not self.quantity

    @property
    def is_in_flight(self) -> bool:
        """Open, and not simply waiting for the market or resting at a price."""
        rests = self.status == Status.WORKING and self.kind != "market"
        is_still = self.status == Status.WAITING or (
            rests and not self.cancel_requested and not self.awaits_fills
        )
        return self.is_open and not is_still

    @property
    def can_be_amended(self) -> bool:
        rests = self.is_entry and self.kind != "market" and self.status == Status.WORKING
        return rests and not self.filled and not self.cancel_requested

    @property
    def left(self) -> Decimal:
        return Decimal(self.quantity - self.filled)

    def as_request(self) -> OrderRequest:
        terms = self.book.terms
        if terms.max_volume_share and self.origin != Origin.AGENT:
            # Flattening must not wait for volume, nor for a replay's clock.
            terms = replace(terms, max_volume_share=None)
        return OrderRequest(
            self.client_id,
            str(self.book_id),
            self.symbol,
            self.action,
            terms,
            None if self.by_amount else self.quantity,
            self.amount,
            self.kind,
            self.price,
            self.stop_loss,
            self.take_profit,
            self.at_once,
            self.quoted,
            self.sent_at,
            self.reference,
            self.takes_levels,
        )


class Fill(TenantModel):
    account = models.ForeignKey(BrokerAccount, models.PROTECT, related_name="fills")
    order = models.ForeignKey(Order, models.PROTECT, related_name="fills")
    execution_id = models.CharField(max_length=110)
    quantity = Exact()
    price = Exact()
    fee = Exact()
    time = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint("account", "execution_id", name="one_fill")]
