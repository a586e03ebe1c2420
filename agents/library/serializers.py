from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from accounts.api.serializers import Body, Reply, stating
from agents.checks import MAX_CODE_LENGTH
from agents.library.gathering import listed
from agents.library.models import CustomIndicator, IndicatorVersion, PinnedLibrary
from agents.library.pins import contents_of


class NewCustomIndicatorSerializer(Body):
    name = stating(
        serializers.CharField(help_text="Of the function, and what agents import."), maxLength=60
    )
    code = serializers.CharField(trim_whitespace=False, max_length=MAX_CODE_LENGTH)


class CustomIndicatorChangeSerializer(Body):
    code = serializers.CharField(trim_whitespace=False, max_length=MAX_CODE_LENGTH)
    base_version = serializers.IntegerField(
        required=False, help_text="The version that you edited. A later one makes this a 409."
    )


class CustomIndicatorSummarySerializer(Reply):
    class Meta:
        model = CustomIndicator
        fields = ["id", "name", "version", "created_at", "updated_at"]


class CustomIndicatorSerializer(CustomIndicatorSummarySerializer):
    code = serializers.CharField(source="current_version.code")

    class Meta(CustomIndicatorSummarySerializer.Meta):
        fields = [*CustomIndicatorSummarySerializer.Meta.fields, "code"]


class IndicatorVersionSerializer(Reply):
    author = serializers.CharField(source="author.email", allow_null=True)

    class Meta:
        model = IndicatorVersion
        fields = ["number", "code", "author", "created_at"]


class PinnedSerializer(serializers.Serializer):
    kind = serializers.CharField(help_text="indicator or agent.")
    name = serializers.CharField()
    version = serializers.IntegerField(allow_null=True, help_text="Null for a template.")
    params = serializers.DictField()
    used_by = serializers.ListField(
        child=serializers.CharField(), help_text="The members through which it is loaded."
    )


@extend_schema_field(PinnedSerializer(many=True))
class PinnedField(serializers.Field):
    def __init__(self) -> None:
        super().__init__(source="*", read_only=True)

    def to_representation(self, value: Any) -> Any:
        pin: PinnedLibrary | None = value.library
        return PinnedSerializer(list(listed(contents_of(pin))), many=True).data
