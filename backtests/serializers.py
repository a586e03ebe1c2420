from typing import Any
from uuid import UUID

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from accounts.api.serializers import Body, Reply
from agents.library.serializers import PinnedField
from agents.serializers import SettingsFields
from backtests.engine.report import TRADE_FIELDS
from backtests.models import Backtest, BacktestStatus, BacktestTrade
from backtests.personas.serializers import PersonaRunSerializer, UsageSerializer
from backtests.personas.usage import usage_of
from backtests.results import stored_breakdown
from brokers.serializers import SymbolResultSerializer
from market.portfolios import MAX_DATASETS


class NewBacktestSerializer(SettingsFields, Body):
    agent = serializers.UUIDField()
    dataset = serializers.UUIDField(required=False)
    datasets = serializers.ListField(
        child=serializers.UUIDField(),
        required=False,
        max_length=MAX_DATASETS,
        help_text="One for each symbol, in place of `dataset` or after it.",
    )
    decide_every = serializers.IntegerField(
        required=False, allow_null=True, help_text="In bars. The persona's cadence by default."
    )
    blind = serializers.BooleanField(
        required=False, help_text="Hide symbols, dates, price levels and news from the model."
    )
    params = serializers.DictField(required=False, help_text="Overrides the agent's own.")
    sealed = serializers.BooleanField(required=False, help_text="Feed one bar at a time.")
    envelope = serializers.DictField(required=False, help_text="Run under these limits.")
    goals = serializers.ListField(child=serializers.DictField(), required=False)
    start = serializers.DateField(required=False, allow_null=True)
    end = serializers.DateField(required=False, allow_null=True)


class BacktestSummarySerializer(Reply):
    agent = serializers.UUIDField(source="version.agent_id")
    agent_version = serializers.IntegerField(source="version.number")
    synthetic = serializers.BooleanField()
    datasets = serializers.SerializerMethodField()
    interrupted = serializers.BooleanField(source="is_interrupted", help_text="It can resume.")
    persona = PersonaRunSerializer(allow_null=True)
    settings = SettingsFields()
    params = serializers.DictField()
    envelope = serializers.DictField()
    goals = serializers.ListField(child=serializers.DictField())
    metrics = serializers.DictField(child=serializers.JSONField(allow_null=True), allow_null=True)
    warnings = serializers.ListField(child=serializers.CharField())
    ignored = serializers.DictField(child=serializers.IntegerField())
    error = serializers.SerializerMethodField()

    class Meta:
        model = Backtest
        fields = [
            *("id", "status", "progress", "error", "agent", "agent_version", "dataset"),
            *("dataset_sha256", "synthetic", "start", "end", "settings", "params", "sealed"),
            *("envelope", "goals", "datasets", "interrupted", "persona"),
            *("bars", "metrics", "warnings", "ignored", "created_at", "started_at", "finished_at"),
        ]

    def get_datasets(self, backtest: Backtest) -> list[UUID]:
        return [dataset.id for dataset in backtest.datasets]

    def get_error(self, backtest: Backtest) -> str | None:
        return backtest.error or None


class BacktestSerializer(BacktestSummarySerializer):
    final_state = serializers.DictField(source="detail.final_state", allow_null=True)
    output = serializers.CharField(source="detail.output", allow_null=True)
    snapshots = serializers.SerializerMethodField()
    snapshots_expired = serializers.BooleanField(source="detail.snapshots_expired", allow_null=True)
    usage = serializers.SerializerMethodField()
    by_symbol = SymbolResultSerializer(many=True)
    pinned = PinnedField()
    monthly_returns = serializers.ListField(child=serializers.DictField(), allow_null=True)
    trade_distribution = serializers.ListField(child=serializers.DictField(), allow_null=True)

    class Meta(BacktestSummarySerializer.Meta):
        fields = [
            *BacktestSummarySerializer.Meta.fields,
            "final_state",
            "output",
            "snapshots",
            "snapshots_expired",
            "usage",
            "by_symbol",
            "pinned",
            "monthly_returns",
            "trade_distribution",
        ]

    def to_representation(self, backtest: Backtest) -> dict[str, Any]:
        reply = super().to_representation(backtest)
        if backtest.status == BacktestStatus.DONE:
            breakdown = stored_breakdown(backtest)
            reply |= {name: breakdown[name] for name in ("monthly_returns", "trade_distribution")}
        return reply

    @extend_schema_field(UsageSerializer(allow_null=True))
    def get_usage(self, backtest: Backtest) -> Any:
        return UsageSerializer(usage_of(backtest)).data if backtest.is_persona else None

    @extend_schema_field(serializers.ListField(child=serializers.DictField()))
    def get_snapshots(self, backtest: Backtest) -> Any:
        return backtest.detail.snapshots if hasattr(backtest, "detail") else []


class TradeSerializer(Reply):
    class Meta:
        model = BacktestTrade
        fields = list(TRADE_FIELDS)
