import json
from typing import Any

from rest_framework import serializers

from accounts.api.serializers import Body, NumberField, Reply
from brokers.core.intents import ENTRIES
from brokers.core.orders import KINDS
from brokers.serializers import ExactReply
from risk.models import Decision, LedgerEntry, LimitChange


class DisclaimerSerializer(serializers.Serializer):
    version = serializers.IntegerField()
    text = serializers.CharField()
    accepted = serializers.BooleanField(help_text="By this token's user, in this workspace.")


class AcceptSerializer(Body):
    version = serializers.IntegerField()


class KillSerializer(Body):
    flatten = serializers.BooleanField(required=False, help_text="Also close the positions.")


class EnvelopeSerializer(Body):
    envelope = serializers.DictField(help_text="Replaces the present limits.")
    waiting_change = serializers.CharField(read_only=True, allow_null=True)


class SecondPersonSerializer(Body):
    required = serializers.BooleanField()  # type: ignore[assignment]


class LimitChangeSerializer(Reply):
    requested_by = serializers.EmailField(source="requested_by.email")
    limits = serializers.DictField()

    class Meta:
        model = LimitChange
        fields = ["id", "scope", "target", "summary", "limits", "requested_by", "created_at"]


class CloseSerializer(Body):
    quantity = NumberField(required=False, help_text="All of it by default.")


class EntrySerializer(Body):
    agent = serializers.UUIDField(help_text="In whose book.")
    symbol = serializers.CharField()
    action = serializers.ChoiceField(ENTRIES)
    quantity = NumberField()
    kind = serializers.ChoiceField(KINDS, required=False)
    price = NumberField(required=False, help_text="Of a limit or stop order.")
    stop_loss = NumberField(required=False)
    take_profit = NumberField(required=False)


class AmendSerializer(Body):
    quantity = NumberField(required=False)
    price = NumberField(required=False)
    stop_loss = NumberField(required=False)
    take_profit = NumberField(required=False)

    def validate(self, attrs: dict[str, float]) -> dict[str, float]:
        if not attrs:
            raise serializers.ValidationError(f"Give one or more of {', '.join(self.fields)}.")
        return attrs


class StopSerializer(Body):
    stop_loss = NumberField()


class DecisionSerializer(ExactReply):
    account = serializers.UUIDField(source="book.account_id")
    evidence = serializers.ListField(child=serializers.DictField())
    executed = serializers.BooleanField()
    client_id = serializers.CharField(source="order.client_id", allow_null=True)

    class Meta:
        model = Decision
        fields = [
            *("seq", "time", "account", "origin", "action", "symbol", "quantity", "reasoning"),
            *("evidence", "verdict", "reason", "executed", "client_id", "expires_at", "executor"),
        ]


class LedgerEntrySerializer(Reply):
    facts = serializers.SerializerMethodField()

    class Meta:
        model = LedgerEntry
        fields = ["number", "kind", "facts", "body", "hash"]

    def get_facts(self, entry: LedgerEntry) -> dict[str, Any]:
        return dict(json.loads(entry.body))
