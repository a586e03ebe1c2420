from decimal import Decimal
from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from accounts.api.serializers import Body, NumberField, Reply, TimeField, stating
from accounts.limits import MAX_NAME
from brokers import books
from brokers.core.book import Trade
from brokers.core.terms import COST_NAMES, RANGES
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
from market.portfolios import MAX_DATASETS

_OPTIONAL: dict[str, Any] = {"required": False, "allow_null": True}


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


def setting_field(name: str, **options: Any) -> NumberField:
    own = RANGES[name]
    ends = {
        "exclusiveMinimum" if own.above else "minimum": own.least,
        "exclusiveMaximum" if own.below else "maximum": own.most,
    }
    return stating(NumberField(**options), **ends)


class CostFields(serializers.Serializer):
    quantity_step = setting_field(
        "quantity_step", help_text="Units are fractional without one.", **_OPTIONAL
    )
    commission_per_share = setting_field(
        "commission_per_share", help_text="For each unit, beside `fee`.", **_OPTIONAL
    )
    min_commission = setting_field(
        "min_commission", help_text="The least that a fill costs.", **_OPTIONAL
    )
    spread_bps = setting_field(
        "spread_bps", help_text="From bid to ask. A fill pays half.", **_OPTIONAL
    )
    borrow_rate = setting_field("borrow_rate", help_text="A year, of a short's value.", **_OPTIONAL)
    funding_rate = setting_field(
        "funding_rate", help_text="A year. Longs pay, shorts receive.", **_OPTIONAL
    )
    max_volume_share = setting_field(
        "max_volume_share", help_text="Of a bar's volume, at most.", **_OPTIONAL
    )


class SymbolResultSerializer(serializers.Serializer):
    symbol = serializers.CharField()
    trade_count = serializers.IntegerField()
    win_rate = serializers.FloatField(allow_null=True)
    profit_factor = serializers.FloatField(allow_null=True)
    fees = serializers.FloatField()
    pnl = serializers.FloatField(help_text="Of its closed trades.")
    contribution = serializers.FloatField(help_text="`pnl` as a fraction of the capital.")
    open_pnl = serializers.FloatField(required=False, help_text="Of a book's open position.")


class ReplaySerializer(Body):
    dataset = serializers.UUIDField(source="replay_id", required=False)
    datasets = serializers.ListField(
        child=serializers.UUIDField(),
        required=False,
        max_length=MAX_DATASETS,
        help_text="One for each symbol, in place of `dataset` or after it.",
    )
    bars_per_second = NumberField(required=False, help_text="At most; 10 by default.")
    bars_played = serializers.IntegerField(read_only=True)
    bars = serializers.IntegerField(source="replay_bars", read_only=True)
    synthetic = serializers.BooleanField(read_only=True)


class NewAccountSerializer(CostFields, Body):
    broker = serializers.ChoiceField(["paper"])
    name = serializers.CharField(max_length=MAX_NAME)
    cash = setting_field("capital", required=False)
    fee = setting_field("fee", required=False)
    slippage_bps = setting_field("slippage_bps", required=False)
    replay = ReplaySerializer(required=False)
    feed = serializers.ChoiceField(list(SOURCES), required=False, help_text="Instead of a replay.")
    currency = serializers.CharField(required=False, help_text="Of the feed's prices.")


class BrokerFiguresSerializer(serializers.Serializer):
    balance = ExactField(source="broker_balance")
    equity = ExactField(source="broker_equity")
    available = ExactField(source="broker_available")


class AccountSerializer(CostFields, ExactReply):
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
            *("at_broker", "abilities", *COST_NAMES),
        ]

    def to_representation(self, instance: BrokerAccount) -> dict[str, Any]:
        return super().to_representation(instance) | dict(instance.costs)

    @extend_schema_field(BrokerFiguresSerializer(allow_null=True))
    def get_at_broker(self, account: BrokerAccount) -> Any:
        return BrokerFiguresSerializer(account).data if account.synced_at else None

    @extend_schema_field(ReplaySerializer(allow_null=True))
    def get_replay(self, account: BrokerAccount) -> Any:
        if not account.replay_id:
            return None
        return ReplaySerializer(account).data | {"datasets": [each.id for each in account.replays]}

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
