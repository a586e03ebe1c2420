"""What is kept of a real broker: the grant, and what the broker has said."""

from functools import cached_property

from django.db import models
from django.utils import timezone

from accounts.encryption import Ciphertext
from accounts.models import Record, TenantModel, User
from brokers.core.instruments import Instrument
from brokers.fields import Exact


class Link(Record):
    """One consent, or one set of keys. It may open several accounts."""

    broker = models.CharField(max_length=20)
    user = models.ForeignKey(User, models.PROTECT, related_name="+")
    secrets = Ciphertext()
    offers = models.JSONField()


class LinkAttempt(Record):
    """A person has gone to a broker's consent page. Its id is the OAuth state."""

    broker = models.CharField(max_length=20)
    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    pending = Ciphertext()


class Listing(TenantModel):
    """A symbol's rules on one account, so that the gate needs no remote call."""

    account = models.ForeignKey("BrokerAccount", models.CASCADE, related_name="listings")
    symbol = models.CharField(max_length=40)
    rules = models.JSONField()
    first_seen = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint("account", "symbol", name="one_listing")]

    @cached_property
    def instrument(self) -> Instrument:
        return Instrument.from_json(self.rules)


class AccountEvent(TenantModel):
    """A happening that has been booked, or anything that our books had taken in `earlier`."""

    EARLIER = "earlier"

    account = models.ForeignKey("BrokerAccount", models.PROTECT, related_name="events")
    event_id = models.CharField(max_length=100)
    kind = models.CharField(max_length=10)
    time = models.DateTimeField()
    symbol = models.CharField(max_length=40, blank=True)
    amount = Exact(default=0)
    quantity = Exact(default=0)

    class Meta:
        constraints = [models.UniqueConstraint("account", "event_id", name="one_account_event")]


class Difference(Record):
    """The books and the broker disagree. It blocks new risk in the symbol while the row exists."""

    account = models.ForeignKey("BrokerAccount", models.CASCADE, related_name="differences")
    symbol = models.CharField(max_length=40)
    # Whose position, where the broker keeps one for each book.
    book = models.ForeignKey("Book", models.CASCADE, null=True, related_name="+")
    ours = Exact()
    theirs = Exact()
    since = models.DateTimeField(default=timezone.now)
    # It has lasted too long to be a fill on its way, so it needs a person.
    confirmed = models.BooleanField(default=False)
