from typing import Any
from uuid import UUID

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from accounts.api.serializers import Body, Reply, TimeField, stating
from accounts.limits import MAX_NAME, MAX_SYMBOL
from agents.actions import MAX_DESCRIPTION
from agents.checks import MAX_CODE_LENGTH, checked_terms
from agents.history.lineage import ancestors_of, forks_of
from agents.library.serializers import PinnedField
from agents.llm.spending import agent_spend
from agents.models import Agent, AgentKind
from agents.parameters import declared
from agents.personas.archetypes import ARCHETYPES
from agents.personas.persona import MAX_POLICY, PERSONA_FIELDS, REASONINGS, TRAITS
from agents.runtime.configuration import TRADING_FIELDS
from agents.runtime.overview import standings
from agents.starters import STARTERS
from brokers.core.terms import FILLS, RANGES, SETTING_NAMES, SIZINGS
from brokers.serializers import CostFields, ExactField, SymbolResultSerializer, setting_field
from risk.core.gate import AUTONOMIES
from risk.second_person import waiting_for

_OPTIONAL: dict[str, Any] = {"required": False, "allow_null": True}


class SettingsFields(CostFields):
    capital = setting_field("capital", help_text="10,000 by default.", **_OPTIONAL)
    fee = setting_field(
        "fee", help_text="Of notional, on every fill. 0.001 by default.", **_OPTIONAL
    )
    slippage_bps = setting_field("slippage_bps", help_text="5 by default.", **_OPTIONAL)
    sizing = serializers.ChoiceField(SIZINGS, **_OPTIONAL)
    size = setting_field(
        "size", help_text="Of the available capital. 0.95 by default.", **_OPTIONAL
    )
    max_positions = stating(
        serializers.IntegerField(**_OPTIONAL), minimum=1, maximum=RANGES["max_positions"].most
    )
    fill = serializers.ChoiceField(FILLS, **_OPTIONAL)
    risk_free = setting_field("risk_free", help_text="A year. 0.02 by default.", **_OPTIONAL)


def take_settings(body: dict[str, Any]) -> dict[str, Any]:
    return {name: body.pop(name) for name in SETTING_NAMES if name in body}


def take_trading(body: dict[str, Any]) -> dict[str, Any]:
    return {name: body.pop(name) for name in TRADING_FIELDS if name in body}


def take_persona(body: dict[str, Any]) -> dict[str, Any]:
    return {name: body.pop(name) for name in PERSONA_FIELDS if name in body}


class PersonaFields(serializers.Serializer):
    archetype = serializers.ChoiceField(list(ARCHETYPES), required=False)
    attitude = serializers.DictField(required=False, help_text=f"{', '.join(TRAITS)}: 0 to 1.")
    policy = serializers.CharField(
        required=False, allow_blank=True, help_text="In plain words.", max_length=MAX_POLICY
    )
    reasoning = serializers.ChoiceField(REASONINGS, required=False)
    model = serializers.CharField(required=False, allow_blank=True, help_text="A model's key.")
    decide_every = stating(
        serializers.IntegerField(help_text="Bars. Null follows the archetype.", **_OPTIONAL),
        minimum=1,
        maximum=10_000,
    )
    summarise_news = serializers.BooleanField(required=False)


class FeedSerializer(serializers.Serializer):
    symbol = serializers.CharField()
    condition = serializers.CharField(help_text="current, closed, quiet or connecting.")
    price = serializers.FloatField(allow_null=True)
    as_of = TimeField(allow_null=True)
    next_open = TimeField(allow_null=True)
    error = serializers.CharField()


class StandingSerializer(serializers.Serializer):
    account = serializers.UUIDField(source="book.account_id")
    live = serializers.BooleanField(source="book.account.is_live")
    health = serializers.CharField(source="book.account.health", help_text="Of a linked account.")
    trouble = serializers.CharField(source="book.account.trouble")
    capital = ExactField(source="book.capital")
    cash = ExactField(source="book.cash")
    equity = ExactField()
    pnl = ExactField()
    breaker = serializers.CharField(source="book.guard.breaker", help_text="Why, if it tripped.")
    goals = serializers.ListField(child=serializers.DictField())
    feeds = FeedSerializer(many=True)
    by_symbol = SymbolResultSerializer(many=True)


class ParameterSerializer(serializers.Serializer):
    name = serializers.CharField()
    kind = serializers.CharField(help_text="boolean, integer, number, text or json.")
    default = serializers.JSONField(allow_null=True)
    min = serializers.JSONField(allow_null=True)
    max = serializers.JSONField(allow_null=True)
    step = serializers.JSONField(allow_null=True)
    choices = serializers.ListField(allow_null=True)
    help = serializers.CharField()


class AncestorSerializer(serializers.Serializer):
    agent = serializers.UUIDField()
    name = serializers.CharField()
    version = serializers.IntegerField()
    backtest = serializers.UUIDField(allow_null=True)
    deleted = serializers.BooleanField()


class _AgentFields(SettingsFields, PersonaFields, Body):
    name = serializers.CharField(max_length=MAX_NAME)
    description = serializers.CharField(
        required=False, allow_blank=True, max_length=MAX_DESCRIPTION
    )
    code = serializers.CharField(required=False, trim_whitespace=False, max_length=MAX_CODE_LENGTH)
    params = serializers.DictField(required=False, help_text='Arrives in `context["params"]`.')
    accounts = serializers.ListField(child=serializers.UUIDField(), required=False, max_length=20)
    symbols = serializers.ListField(
        child=serializers.CharField(max_length=MAX_SYMBOL), required=False, max_length=100
    )
    interval = serializers.CharField(required=False, allow_blank=True, max_length=20)
    warmup_bars = serializers.IntegerField(min_value=0, max_value=100_000, **_OPTIONAL)
    autonomy = serializers.ChoiceField(AUTONOMIES, required=False)
    envelope = serializers.DictField(required=False, help_text="A null removes a limit.")
    goals = serializers.ListField(child=serializers.DictField(), required=False, max_length=20)


class NewAgentSerializer(_AgentFields):
    kind = serializers.ChoiceField(AgentKind.choices, required=False)
    template = serializers.ChoiceField(list(STARTERS), required=False, help_text="Instead of code.")


class AgentChangeSerializer(_AgentFields):
    base_version = serializers.IntegerField(
        required=False, help_text="The version that you edited. A later one makes this a 409."
    )


class AgentSummarySerializer(SettingsFields, PersonaFields, Reply):
    params = serializers.DictField()
    symbols = serializers.ListField(child=serializers.CharField())
    envelope = serializers.DictField()
    goals = serializers.ListField(child=serializers.DictField())

    class Meta:
        model = Agent
        fields = [
            *("id", "kind", "name", "description", "status", "error_log", "version", "params"),
            *SETTING_NAMES,
            *TRADING_FIELDS,
            *PERSONA_FIELDS,
            *("created_at", "updated_at"),
        ]

    def to_representation(self, instance: Agent) -> dict[str, Any]:
        shown = super().to_representation(instance) | checked_terms(instance.settings).to_json()
        return {k: v for k, v in shown.items() if k not in PERSONA_FIELDS} | dict(instance.persona)


class AgentSerializer(AgentSummarySerializer):
    code = serializers.CharField(source="current_version.code")
    pinned = PinnedField()
    declared_params = serializers.SerializerMethodField()
    running_version = serializers.IntegerField(allow_null=True)
    lineage = serializers.SerializerMethodField(help_text="What it was forked from, parent first.")
    forks = serializers.SerializerMethodField()
    books = serializers.SerializerMethodField()
    model_cost = serializers.SerializerMethodField(help_text="US dollars, outside backtests.")
    waiting_change = serializers.SerializerMethodField(help_text="If it needs a second person.")

    class Meta(AgentSummarySerializer.Meta):
        fields = [
            *AgentSummarySerializer.Meta.fields,
            "code",
            *("declared_params", "running_version", "lineage", "forks"),
            "pinned",
            "books",
            "model_cost",
            "waiting_change",
        ]

    @extend_schema_field(ParameterSerializer(many=True))
    def get_declared_params(self, agent: Agent) -> Any:
        return ParameterSerializer(declared(agent.current_version.code).values(), many=True).data

    @extend_schema_field(AncestorSerializer(many=True))
    def get_lineage(self, agent: Agent) -> Any:
        return ancestors_of(agent)

    def get_forks(self, agent: Agent) -> list[UUID]:
        return list(forks_of(agent).values_list("id", flat=True))

    def get_model_cost(self, agent: Agent) -> float:
        return float(agent_spend(agent.workspace_id, agent.id).paper.cost)

    def get_waiting_change(self, agent: Agent) -> str | None:
        return waiting_for(agent.workspace_id, agent.id)

    @extend_schema_field(StandingSerializer(many=True))
    def get_books(self, agent: Agent) -> Any:
        return StandingSerializer(standings(agent.workspace_id, [agent])[agent.id], many=True).data
