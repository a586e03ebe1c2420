from typing import Any

from rest_framework import serializers

from accounts.api.serializers import Body, NumberField, stating
from accounts.limits import MAX_NAME
from agents.llm.models import OutputMode
from agents.llm.providers import PROVIDERS
from brokers.serializers import ExactField

_OPTIONAL: dict[str, Any] = {"required": False, "allow_null": True}
_TEXT: dict[str, Any] = {"required": False, "allow_blank": True}
_DOLLARS = {"minimum": 0, "maximum": 1_000_000}
_PRICE = "US dollars for a million tokens."


class ModelChangeSerializer(Body):
    provider = serializers.ChoiceField(list(PROVIDERS))
    name = serializers.CharField(help_text="As the provider spells it.", max_length=200)
    label = serializers.CharField(max_length=MAX_NAME, **_TEXT)  # type: ignore[assignment]
    address = serializers.CharField(help_text="By default, the provider's own.", **_TEXT)
    api_key = serializers.CharField(
        write_only=True, help_text="Never shown again.", max_length=1_000, **_TEXT
    )
    input_price = stating(NumberField(help_text=_PRICE, **_OPTIONAL), **_DOLLARS)
    output_price = stating(NumberField(help_text=_PRICE, **_OPTIONAL), **_DOLLARS)
    training_cutoff = serializers.DateField(**_OPTIONAL)
    max_output_tokens = stating(
        serializers.IntegerField(required=False), minimum=16, maximum=128_000
    )
    output_mode = serializers.ChoiceField(OutputMode.choices, required=False)


class ListingSerializer(serializers.Serializer):
    key = serializers.CharField()
    label = serializers.CharField()  # type: ignore[assignment]
    provider = serializers.CharField()
    name = serializers.CharField()
    address = serializers.CharField()
    is_default = serializers.BooleanField()
    is_operators = serializers.BooleanField()
    has_key = serializers.BooleanField(help_text="Whether the workspace has stored one.")
    input_price = ExactField(allow_null=True, help_text=f"{_PRICE} Null if unknown.")
    output_price = ExactField(allow_null=True)
    has_own_prices = serializers.BooleanField()
    training_cutoff = serializers.DateField(allow_null=True)
    max_output_tokens = serializers.IntegerField()
    output_mode = serializers.CharField()


class TrialSerializer(serializers.Serializer):
    ok = serializers.BooleanField()
    message = serializers.CharField()


class BudgetSerializer(Body):
    monthly_budget = stating(
        NumberField(allow_null=True, help_text="US dollars. Null for no limit."), **_DOLLARS
    )


class SpendSerializer(serializers.Serializer):
    cost = ExactField()
    input_tokens = serializers.IntegerField()
    output_tokens = serializers.IntegerField()
    requests = serializers.IntegerField()
    replayed = serializers.IntegerField()
    unpriced = serializers.IntegerField(help_text="Requests that `cost` leaves out.")


class WorkspaceMonthSerializer(serializers.Serializer):
    monthly_budget = ExactField(allow_null=True)
    operator_allowance = ExactField(allow_null=True)
    spend = SpendSerializer()


class AgentMonthSerializer(serializers.Serializer):
    agent = serializers.UUIDField(source="agent.id")
    name = serializers.CharField(source="agent.name")
    monthly_budget = ExactField(source="budget", allow_null=True)
    paper = SpendSerializer(source="spend.paper")
    backtests = SpendSerializer(source="spend.backtests")
