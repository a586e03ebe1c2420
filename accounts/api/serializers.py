import math
from datetime import UTC, datetime
from typing import Any, TypeVar

from django.core.validators import MaxLengthValidator
from django.db import models
from django.utils.functional import cached_property
from rest_framework import serializers

from accounts.limits import MAX_INTEGER, MAX_ITEMS, MAX_NUMBER, MAX_TEXT
from accounts.text import field_name
from accounts.validators import Longest, missing_bounds

Stated = TypeVar("Stated", bound=serializers.Field)


class Body(serializers.Serializer):
    """A request body. A misspelt field is refused, since ignoring it would change the result.

    A field that states no limit has the general one.
    """

    @cached_property
    def fields(self) -> Any:
        fields = super().fields
        for field in fields.values():
            _limit(field)
        return fields

    def to_internal_value(self, data: Any) -> Any:
        unknown = (
            [name for name in data if name not in self.fields] if hasattr(data, "keys") else []
        )
        if unknown:
            cause = f"Unknown field. Use: {', '.join(self.fields)}."
            raise serializers.ValidationError({field_name(name): [cause] for name in unknown[:10]})
        # Before the items, each of which could add an error to the reply.
        for name, field in self.fields.items() if isinstance(data, dict) else ():
            given, most = data.get(name), getattr(field, "max_length", None)
            if most and isinstance(field, serializers.ListField) and isinstance(given, list):
                _check_count(name, len(given), most)
        return super().to_internal_value(data)


def _check_count(name: str, count: int, most: int) -> None:
    if count > most:
        raise serializers.ValidationError({name: [f"Give at most {most:,}, not {count:,}."]})


def _limit(field: Any) -> None:
    if isinstance(field, serializers.CharField):
        others = [each for each in field.validators if not isinstance(each, MaxLengthValidator)]
        field.validators = [*others, Longest(field.max_length or MAX_TEXT)]
    elif isinstance(field, serializers.IntegerField | serializers.FloatField):
        usual = MAX_INTEGER if isinstance(field, serializers.IntegerField) else MAX_NUMBER
        field.validators = [
            *field.validators,
            *missing_bounds(field.min_value, field.max_value, usual),
        ]
    elif isinstance(field, serializers.ListField | serializers.DictField):
        if isinstance(field, serializers.ListField) and field.max_length is None:
            field.max_length = MAX_ITEMS
            field.validators = [*field.validators, MaxLengthValidator(MAX_ITEMS)]
        _limit(field.child)


def stating(field: Stated, **keywords: Any) -> Stated:
    """Puts in the schema a limit that the action enforces, in better words than a field could."""
    # A serializer copies a field by making it anew from its arguments.
    field._kwargs["style"] = field.style = {"stated": keywords}  # type: ignore[attr-defined]
    return field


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
