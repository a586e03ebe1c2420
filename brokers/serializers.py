from decimal import Decimal
from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from accounts.api.serializers import Body, NumberField, Reply, TimeField
from brokers import books
from brokers.core.book import Trade
from brokers.fields import Exact
from brokers.models import (
    AccountEvent,
    Book,
    BrokerAccount,
    ClosedTrade,
    Difference,
    Fill,
    Order,
    Position,
)
from market.feeds.sources import SOURCES


@extend_schema_field(float)
class ExactField(serializers.ReadOnlyField):
    def to_representation(self, value: Decimal) -> float:
        return float(value)


class ExactReply(Reply):
    def build_standard_field(self, field_name: str, model_field: Any) -> Any:
        if isinstance(model_field, Exact):
            return ExactField, {"allow_null": model_field.null}
        return super().build_standard_field(field_name, model_field)


@extend_schema_field(serializers.UUIDField(allow_null=True))
class AgentField(serializers.ReadOnlyField):
    """The External book, which has what was traded at the broker by hand, has no agent."""

    def to_representation(self, book: Book) -> str | None:
        return None if book.is_external else str(book.agent_id)


class AbilitiesSerializer(serializers.Serializer):
    netting = serializers.CharField(help_text="netted, hedged or wallet.")
    kinds = serializers.ListField(child=serializers.CharField())
    barred = serializers.CharField(help_text="Why it cannot trade at all, if so.")


class ReplaySerializer(Body):
    dataset = serializers.UUIDField(source="replay_id")
    bars_per_second = NumberField(required=False, help_text="At most; 10 by default.")
    bars_played = serializers.IntegerField(read_only=True)
    bars = serializers.IntegerField(source="replay.bars", read_only=True)
    synthetic = serializers.BooleanField(source="replay.synthetic", read_only=True)


class NewAccountSerializer(Body):
    broker = serializers.ChoiceField(["paper"])
    name = serializers.CharField()
    cash = NumberField(required=False)
    fee = NumberField(required=False)
    slippage_bps = NumberField(required=False)
    replay = ReplaySerializer(required=False)
    feed = serializers.ChoiceField(list(SOURCES), required=False, help_text="Instead of a replay.")
    currency = serializers.CharField(required=False, help_text="Of the feed's prices.")


class BrokerFiguresSerializer(serializers.Serializer):
    balance = ExactField(source="broker_balance")
    equity = ExactField(source="broker_equity")
    available = ExactField(source="broker_available")


class AccountSerializer(ExactReply):
    clock = TimeField()
    replay = serializers.SerializerMethodField()
    cash = serializers.SerializerMethodField()
    unallocated_cash = serializers.SerializerMethodField()
    equity = serializers.SerializerMethodField()
    live = serializers.BooleanField(source="is_live", help_text="It holds real money.")
    real_money_allowed = serializers.BooleanField(source="live_confirmed")
    health = serializers.CharField(
        help_text="connecting, connected, unreachable, revoked or unlinked. Empty on paper."
    )
    reconciled_at = TimeField(source="synced_at", allow_null=True)
    at_broker = serializers.SerializerMethodField(help_text="As the broker last gave them.")
    abilities = AbilitiesSerializer(source="stated_abilities", allow_null=True)

    class Meta:
        model = BrokerAccount
        fields = [
            *("id", "broker", "name", "deposit", "cash", "unallocated_cash", "equity", "fee"),
            *("slippage_bps", "clock", "replay", "feed", "currency", "created_at"),
            *("live", "real_money_allowed", "link", "health", "trouble", "reconciled_at"),
            *("at_broker", "abilities"),
        ]

    @extend_schema_field(BrokerFiguresSerializer(allow_null=True))
    def get_at_broker(self, account: BrokerAccount) -> Any:
        return BrokerFiguresSerializer(account).data if account.synced_at else None

    @extend_schema_field(ReplaySerializer(allow_null=True))
    def get_replay(self, account: BrokerAccount) -> Any:
        return ReplaySerializer(account).data if account.replay_id else None

    def get_cash(self, account: BrokerAccount) -> float:
        if not account.is_paper:
            return float(account.broker_balance)
        return float(
            account.deposit + sum(book.cash - book.capital for book in account.books.all())
        )

    def get_unallocated_cash(self, account: BrokerAccount) -> float:
        return float(books.unallocated_cash(account))

    def get_equity(self, account: BrokerAccount) -> float:
        return float(books.account_equity(account))


class OrderSerializer(ExactReply):
    agent = AgentField(source="book")
    side = serializers.CharField()
    status = serializers.CharField()

    class Meta:
        model = Order
        fields = [
            *("id", "client_id", "agent", "origin", "symbol", "side", "action", "kind", "quantity"),
            *("price", "stop_loss", "take_profit", "status", "cause", "time", "filled"),
        ]


class FillSerializer(ExactReply):
    client_id = serializers.CharField(source="order.client_id")
    symbol = serializers.CharField(source="order.symbol")
    side = serializers.CharField(source="order.side")

    class Meta:
        model = Fill
        fields = ["execution_id", "client_id", "symbol", "side", "quantity", "price", "fee", "time"]


class PositionSerializer(ExactReply):
    agent = AgentField(source="book")
    side = serializers.CharField()
    lots = ExactField(allow_null=True, help_text="Where the symbol has a lot size.")
    stop_at_broker = ExactField(allow_null=True, help_text="The stop that a real broker holds.")

    class Meta:
        model = Position
        fields = [
            *("id", "agent", "symbol", "side", "quantity", "entry_price", "entry_time"),
            *("stop_loss", "take_profit", "lots", "stop_at_broker"),
        ]


class AccountEventSerializer(ExactReply):
    class Meta:
        model = AccountEvent
        fields = ["event_id", "kind", "time", "symbol", "amount", "quantity"]


class DifferenceSerializer(ExactReply):
    agent = AgentField(source="book", help_text="Where the broker keeps each book's position.")

    class Meta:
        model = Difference
        fields = ["id", "agent", "symbol", "ours", "theirs", "since", "confirmed"]


class ClosedTradeSerializer(ExactReply):
    account = serializers.UUIDField(source="book.account_id")

    class Meta:
        model = ClosedTrade
        fields = [*Trade._fields, "account"]
