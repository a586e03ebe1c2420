from typing import Any

from django import template

from agents.library.gathering import listed
from agents.library.models import PinnedLibrary
from agents.library.pins import contents_of

register = template.Library()


@register.filter
def pinned(pin: PinnedLibrary | None) -> list[dict[str, Any]]:
    return list(listed(contents_of(pin)))
