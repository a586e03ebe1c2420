"""The limits of REST fields and form fields, refused in the words that actions use."""

from typing import Any

from django.core.exceptions import ValidationError
from django.core.validators import MaxLengthValidator, MaxValueValidator, MinValueValidator

from accounts.limits import MAX_TEXT


class Longest(MaxLengthValidator):
    def __call__(self, value: Any) -> None:
        if len(value) > self.limit_value:
            raise ValidationError(
                f"Use at most {self.limit_value:,} characters, not {len(value):,}."
            )


class Least(MinValueValidator):
    def __call__(self, value: Any) -> None:
        if value < self.limit_value:
            raise ValidationError(f"Use a number of at least {_written(self.limit_value)}.")


class Most(MaxValueValidator):
    def __call__(self, value: Any) -> None:
        if value > self.limit_value:
            raise ValidationError(f"Use a number of at most {_written(self.limit_value)}.")


class PasswordLength:
    """For AUTH_PASSWORD_VALIDATORS, which has no upper limit of its own."""

    def validate(self, password: str, user: object = None) -> None:
        Longest(MAX_TEXT)(password)

    def get_help_text(self) -> str:
        return f"Your password can have up to {MAX_TEXT} characters."


def missing_bounds(least: Any, most: Any, usual: float) -> list[Any]:
    """Validators for the ends that a number field leaves open."""
    return [Least(-usual)] * (least is None) + [Most(usual)] * (most is None)


def _written(number: float) -> str:
    return f"{number:,}" if abs(number) < 1e12 else f"{number:g}".replace("+", "")
