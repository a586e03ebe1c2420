"""What the pages need to know of each broker, without importing its client."""

import os
from importlib import import_module
from typing import NamedTuple, cast

from brokers.venues.protocol import Connector

SLUGS = ("ctrader", "alpaca", "ibkr", "binance")


class KeyField(NamedTuple):
    name: str
    label: str
    multiline: bool = False


class Profile(NamedTuple):
    slug: str
    name: str
    trades: str
    # An exchange_calendars name. With none, the market never closes, or each symbol has its hours.
    calendar: str
    intervals: tuple[str, ...]
    # Which symbols can exist, as a regular expression, and one that does. By `Offer.market`.
    symbols: dict[str, tuple[str, str]]
    # The operator's settings that OAuth needs, and where to get them. With none, there is no OAuth.
    app_settings: tuple[str, ...] = ()
    registration: str = ""
    # The parameter in which a callback gives the state back. None, if the broker may not.
    state_parameter: str | None = "state"
    # Whether a person says demo or live before OAuth. With keys, they always do.
    consent_is_for_one_mode: bool = False
    keys: tuple[KeyField, ...] = ()
    where_keys_are: str = ""
    # Its venue is a `NewsVenue`.
    has_news: bool = False

    @property
    def missing_settings(self) -> list[str]:
        return [name for name in self.app_settings if not os.environ.get(name)]

    @property
    def connector(self) -> Connector:
        return cast(Connector, import_module(f"brokers.venues.{self.slug}.connector"))


def profile_of(slug: str) -> Profile:
    return cast(Profile, import_module(f"brokers.venues.{slug}").PROFILE)
