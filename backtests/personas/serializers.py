from rest_framework import serializers

from accounts.api.serializers import Reply
from backtests.personas.models import BacktestDecision, PersonaRun


def _dollars() -> serializers.FloatField:
    return serializers.FloatField(allow_null=True, help_text="US dollars. Null if unknown.")


class PersonaRunSerializer(Reply):
    why_no_trades = serializers.ListField(child=serializers.CharField())
    hindsight_warning = serializers.CharField()

    class Meta:
        model = PersonaRun
        fields = [
            *("decide_every", "planned_decisions", "blind", "model", "training_cutoff"),
            *("hindsight", "hindsight_warning", "repeats", "stop_requested", "stopped_at"),
            "why_no_trades",
        ]


class UsageSerializer(serializers.Serializer):
    decisions = serializers.IntegerField()
    input_tokens = serializers.IntegerField()
    output_tokens = serializers.IntegerField()
    model_cost = _dollars()
    requests = serializers.IntegerField()
    spent = _dollars()
    pnl = serializers.FloatField(allow_null=True)
    net_pnl = serializers.FloatField(allow_null=True)


class EstimateSerializer(serializers.Serializer):
    model = serializers.CharField()
    decisions = serializers.IntegerField()
    requests = serializers.IntegerField()
    input_tokens = serializers.IntegerField()
    output_tokens = serializers.IntegerField()
    cost = _dollars()
    highest_cost = _dollars()
    sample_prompt = serializers.CharField()
    notes = serializers.ListField(child=serializers.CharField())


class BacktestDecisionSerializer(Reply):
    moves = serializers.ListField(child=serializers.DictField())
    steps = serializers.ListField(child=serializers.DictField())
    notices = serializers.ListField(child=serializers.CharField())
    cost = serializers.FloatField()

    class Meta:
        model = BacktestDecision
        fields = [
            *("number", "time", "equity", "moves", "steps", "context", "notices"),
            *("input_tokens", "output_tokens", "cost"),
        ]
