from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from accounts.api.serializers import Body, Reply
from agents.serializers import SettingsFields
from backtests.models import Backtest, BacktestTrade
from brokers.core.book import Trade


class NewBacktestSerializer(SettingsFields, Body):
    agent = serializers.UUIDField()
    dataset = serializers.UUIDField()
    params = serializers.DictField(required=False, help_text="Overrides the agent's own.")
    sealed = serializers.BooleanField(required=False, help_text="Feed one bar at a time.")
    envelope = serializers.DictField(required=False, help_text="Run under these limits.")
    goals = serializers.ListField(child=serializers.DictField(), required=False)
    start = serializers.DateField(required=False, allow_null=True)
    end = serializers.DateField(required=False, allow_null=True)


class BacktestSummarySerializer(Reply):
    agent = serializers.UUIDField(source="version.agent_id")
    agent_version = serializers.IntegerField(source="version.number")
    synthetic = serializers.BooleanField(source="dataset.synthetic")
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
            *("envelope", "goals"),
            *("bars", "metrics", "warnings", "ignored", "created_at", "started_at", "finished_at"),
        ]

    def get_error(self, backtest: Backtest) -> str | None:
        return backtest.error or None


class BacktestSerializer(BacktestSummarySerializer):
    final_state = serializers.DictField(source="detail.final_state", allow_null=True)
    output = serializers.CharField(source="detail.output", allow_null=True)
    snapshots = serializers.SerializerMethodField()

    class Meta(BacktestSummarySerializer.Meta):
        fields = [*BacktestSummarySerializer.Meta.fields, "final_state", "output", "snapshots"]

    @extend_schema_field(serializers.ListField(child=serializers.DictField()))
    def get_snapshots(self, backtest: Backtest) -> Any:
        return backtest.detail.snapshots if hasattr(backtest, "detail") else []


class TradeSerializer(Reply):
    class Meta:
        model = BacktestTrade
        fields = list(Trade._fields)
