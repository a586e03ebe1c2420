"""The names of months."""

from functools import cache

from market.importing.headings import plain_name

_ENGLISH = "january february march april may june july august september october november december"
_LANGUAGES = "de de_AT es fr it pt nl sv da nb fi pl cs hu ro tr id ms ru uk el"


def month_number(name: str) -> int | None:
    name = plain_name(name)
    for number, english in enumerate(_ENGLISH.split(), 1):
        if len(name) >= 3 and english.startswith(name):
            return number
    numbers = _other_languages().get(name, set())
    return min(numbers) if len(numbers) == 1 else None


@cache
def _other_languages() -> dict[str, set[int]]:
    """With every month that a name stands for, since a name that means two is of no use."""
    from babel.dates import get_month_names

    months: dict[str, set[int]] = {"mrz": {3}}
    for language in _LANGUAGES.split():
        for names in (
            get_month_names("wide", "format", language),
            get_month_names("wide", "stand-alone", language),
            get_month_names("abbreviated", "format", language),
            get_month_names("abbreviated", "stand-alone", language),
        ):
            for number, name in names.items():
                months.setdefault(plain_name(name), set()).add(number)
    return months
