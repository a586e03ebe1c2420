from typing import Any

from django import forms

from accounts.limits import MAX_INTEGER, MAX_NUMBER, MAX_TEXT
from accounts.validators import Longest, missing_bounds


class Form(forms.Form):
    """The base of every form. A field that states no limit has the general one."""

    def full_clean(self) -> None:
        # Only now, because many forms add fields as they are made.
        for field in self.fields.values():
            field.validators = [*field.validators, *_general_limits(field)]
        super().full_clean()


class LongText(forms.CharField):
    """Has no `maxlength` attribute, by which a browser would cut pasted text without a word."""

    def __init__(self, most: int, **options: Any) -> None:
        super().__init__(**options)
        self.max_length = most
        self.validators.append(Longest(most))

    def to_python(self, value: Any) -> str:
        """Browsers send a line break as two characters, which would count twice."""
        return (super().to_python(value) or "").replace("\r\n", "\n")


def _general_limits(field: forms.Field) -> list[Any]:
    if isinstance(field, forms.UUIDField):
        return []  # It is a CharField, but its value is not text.
    if isinstance(field, forms.CharField) and field.max_length is None:
        return [Longest(MAX_TEXT)]
    if isinstance(field, forms.IntegerField):
        is_whole = not isinstance(field, forms.FloatField | forms.DecimalField)
        usual = MAX_INTEGER if is_whole else MAX_NUMBER
        return missing_bounds(field.min_value, field.max_value, usual)
    return []
