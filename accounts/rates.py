"""The rate limits, and how an operator changes them. The settings import this."""

import re
from enum import Enum
from typing import NamedTuple

from django.core.exceptions import ImproperlyConfigured

_RATE = re.compile(r"([1-9]\d{0,8})/([1-9]\d{0,3})?([smhd])")
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


class Rate(NamedTuple):
    most: int
    seconds: int


class Limit(Enum):
    """Its default, and what it counts."""

    LOGIN = ("30/m", "attempts to sign in from your address")
    PASSWORD = ("5/5m", "wrong passwords for this account from your address")
    PASSWORD_ANYWHERE = ("1000/h", "wrong passwords for this account")
    SECOND_FACTOR = ("5/15m", "wrong codes for this account")
    SIGN_UP = ("20/m", "sign-ups from your address")
    RESET = ("20/m", "password resets from your address")
    EMAIL = ("5/15m", "emails to this address")
    PROFILE = ("20/m", "changes to your password, addresses or second factor")
    TOKEN = ("6000/m", "requests with this token")
    USER = ("12000/m", "requests with your tokens")
    BAD_SECRET = ("60/m", "unknown tokens or secret addresses from your address")

    def __init__(self, default: str, counted: str) -> None:
        self.default = default
        self.counted = counted


def parse_rates(words: list[str]) -> dict[str, Rate | None]:
    """Each limit's rate by its name, after words such as `token=600/m`, `email=off` and `off`."""
    texts = {limit.name.lower(): limit.default for limit in Limit}
    for word in words:
        name, _, text = word.partition("=")
        if word == "off":
            texts = dict.fromkeys(texts, "off")
        elif name in texts and (text == "off" or _RATE.fullmatch(text)):
            texts[name] = text
        else:
            raise ImproperlyConfigured(
                f"TRADEHELM_RATE_LIMITS cannot read {word}. Write NAME=COUNT/PERIOD, such as "
                f"token=600/m or email=5/15m, or NAME=off. The names are {', '.join(texts)}."
            )
    return {name.upper(): _rate(text) for name, text in texts.items()}


def _rate(text: str) -> Rate | None:
    match = _RATE.fullmatch(text)
    return Rate(int(match[1]), int(match[2] or 1) * _SECONDS[match[3]]) if match else None
