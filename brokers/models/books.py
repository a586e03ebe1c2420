from datetime import datetime
from functools import cached_property

from django.db import models
from django.utils import timezone

from accounts.models import Record, TenantModel
from brokers.core.instruments import Abilities
from brokers.core.money import ONE
from brokers.core.terms import Terms
from brokers.fields import Exact
from brokers.models.links import Link
from brokers.venues.messages import Offer
from market.feeds.sources import source_of
from market.models import Dataset


class Health(models.TextChoices):
    CONNECTING = "connecting"
    CONNECTED = "connected"
    UNREACHABLE = "unreachable"
    REVOKED = "revoked"
    UNLINKED = "unlinked"


class BrokerAccount(Record):
    broker = models.CharField(max_length=20)
    name = models.CharField(max_length=100)
    deposit = Exact()
    fee = Exact()
    slippage_bps = Exact()
    # Those of the optional cost settings that it has. An agent's own come first.
    costs = models.JSONField(default=dict)
    last_execution = models.CharField(max_length=100, blank=True)

    # Its prices are a feed's current ones, or else a replay of a dataset.
    feed = models.CharField(max_length=60, blank=True)
    currency = models.CharField(max_length=10, blank=True)
    replay = models.ForeignKey(Dataset, models.PROTECT, null=True, related_name="+")
    # Only with further datasets: how many timestamps they all have between them.
    replay_steps = models.PositiveIntegerField(default=0)
    bars_per_second = models.FloatField(default=0)
    bars_played = models.PositiveIntegerField(default=0)
    played_to = models.DateTimeField(default=timezone.now)
    next_bar_at = models.DateTimeField(null=True)

    # The rest is of an account at a real broker, which is also its feed.
    link = models.ForeignKey(Link, models.PROTECT, null=True, related_name="accounts")
    external_id = models.CharField(max_length=100, blank=True)
    market = models.CharField(max_length=10, blank=True)
    is_live = models.BooleanField(default=False)
    live_confirmed = models.BooleanField(default=False)
    health = models.CharField(max_length=12, choices=Health, blank=True)
    trouble = models.TextField(blank=True)
    # When the last whole reconciliation began, and when the next is due.
    synced_at = models.DateTimeField(null=True)
    sync_due_at = models.DateTimeField(null=True)
    # As the broker last gave them.
    broker_balance = Exact(default=0)
    broker_equity = Exact(default=0)
    broker_available = Exact(default=0)
    stated_abilities = models.JSONField(null=True)

    class Meta:
        verbose_name = "account"
        constraints = [
            # Across workspaces, or each would take the other's orders for manual trades.
            models.UniqueConstraint(
                *("broker", "external_id", "is_live"),
                name="linked_once",
                condition=models.Q(link__isnull=False),
            )
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def clock(self) -> datetime:
        """The time on this account: this minute, or the start of the replay's latest bar."""
        return timezone.now().replace(second=0, microsecond=0) if self.feed else self.played_to

    @cached_property
    def replays(self) -> list[Dataset]:
        further = self.further_replays.select_related("dataset") if self.replay_steps else ()
        return [self.replay, *(each.dataset for each in further)] if self.replay else []

    @property
    def replay_bars(self) -> int:
        return self.replay_steps or sum(each.bars for each in self.replays)

    @property
    def synthetic(self) -> bool:
        return any(each.synthetic for each in self.replays)

    @property
    def is_paper(self) -> bool:
        """On our own simulator. A broker's demo account is not."""
        return self.broker == "paper"

    @property
    def offer(self) -> Offer:
        return Offer(self.external_id, self.name, self.currency, self.is_live, self.market)

    @property
    def abilities(self) -> Abilities:
        """Of a linked account that has been reconciled."""
        assert self.stated_abilities is not None
        return Abilities.from_json(self.stated_abilities)

    @property
    def feed_label(self) -> str:
        return source_of(self.feed).label if self.feed else ""


class FurtherReplay(TenantModel):
    """A replay account's datasets after its first."""

    account = models.ForeignKey(BrokerAccount, models.CASCADE, related_name="further_replays")
    dataset = models.ForeignKey(Dataset, models.PROTECT, related_name="+")

    class Meta:
        ordering = ["id"]


class Quote(TenantModel):
    """The close of the latest bar that the account has played, and that bar's start."""

    account = models.ForeignKey(BrokerAccount, models.CASCADE, related_name="quotes")
    symbol = models.CharField(max_length=40)
    price = Exact()
    time = models.DateTimeField()
    volume = models.FloatField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint("account", "symbol", name="one_quote")]


class Book(Record):
    """One agent's share of one account. It outlives the agent's runs, and the agent itself."""

    account = models.ForeignKey(BrokerAccount, models.PROTECT, related_name="books")
    # No foreign key, because this app lies below the agents'.
    agent_id = models.UUIDField()
    name = models.CharField(max_length=100)
    capital = Exact()
    cash = Exact()
    settings = models.JSONField()
    # Those of its latest run.
    symbols = models.JSONField(default=list)
    # A closed book's cash has gone back to the account.
    closed = models.BooleanField(default=False)
    # It holds what was traded at the broker by hand. It has no agent, and no capital.
    is_external = models.BooleanField(default=False)
    # Why it is being flattened, until it is flat. A real broker may fill late, or reject an exit.
    flattening = models.CharField(max_length=20, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint("agent_id", "account", name="one_book")]

    @property
    def terms(self) -> Terms:
        return Terms.parse(self.settings)

    def place_of(self, symbol: str) -> int:
        """At one timestamp, orders fill in the order of the symbols."""
        return int(self.symbols.index(symbol)) if symbol in self.symbols else len(self.symbols)


class Position(Record):
    book = models.ForeignKey(Book, models.PROTECT, related_name="positions")
    symbol = models.CharField(max_length=40)
    direction = models.SmallIntegerField()
    quantity = Exact()
    entry_price = Exact()
    entry_time = models.DateTimeField()
    entry_fee = Exact()
    entry_reason = models.TextField(blank=True)
    stop_loss = Exact(null=True)
    take_profit = Exact(null=True)
    entry_rate = Exact(default=ONE)
    rate = Exact(default=ONE)

    class Meta:
        constraints = [models.UniqueConstraint("book", "symbol", name="one_position")]

    @property
    def side(self) -> str:
        return "long" if self.direction > 0 else "short"

    @property
    def exit_action(self) -> str:
        return "sell" if self.direction > 0 else "cover"


class ClosedTrade(TenantModel):
    book = models.ForeignKey(Book, models.PROTECT, related_name="trades")
    symbol = models.CharField(max_length=40)
    side = models.CharField(max_length=5)
    entry_time = models.DateTimeField()
    exit_time = models.DateTimeField()
    quantity = Exact()
    entry_price = Exact()
    exit_price = Exact()
    pnl = Exact()
    fees = Exact()
    exit_reason = models.TextField()
    entry_reason = models.TextField(blank=True)
    stop_loss = Exact(null=True)
    take_profit = Exact(null=True)
