import math
from datetime import UTC, datetime
from typing import Any

from django.db import models
from rest_framework import serializers


class Body(serializers.Serializer):
    """A request body. A misspelt field is refused, since ignoring it would change the result."""

    def to_internal_value(self, data: Any) -> Any:
        unknown = (
            [name for name in data if name not in self.fields] if hasattr(data, "keys") else []
        )
        if unknown:
            cause = f"Unknown field. Use: {', '.join(self.fields)}."
            raise serializers.ValidationError({ascii(name)[1:-1]: [cause] for name in unknown[:10]})
        return super().to_internal_value(data)


class NumberField(serializers.FloatField):
    def to_internal_value(self, data: Any) -> float:
        if isinstance(data, bool):
            self.fail("invalid")
        number = super().to_internal_value(data)
        if not math.isfinite(number):
            self.fail("invalid")
        return number


class TimeField(serializers.DateTimeField):
    """Written with its offset, as the command line and agents have it, rather than with a Z."""

    def to_representation(self, value: datetime) -> str:
        return value.astimezone(UTC).isoformat()


class Reply(serializers.ModelSerializer):
    serializer_field_mapping = {
        **serializers.ModelSerializer.serializer_field_mapping,
        models.DateTimeField: TimeField,
    }
