"""How far an account's quotes can be relied on."""

from datetime import datetime

from django.utils import timezone

from brokers.models import BrokerAccount, Quote
from market.feeds.calendars import Calendar
from market.feeds.condition import Condition, condition
from market.feeds.sources import source_of


def condition_of(account: BrokerAccount, symbol: str, quote: Quote | None) -> Condition:
    """A replay's clock waits, so its quotes never grow old."""
    if not account.feed:
        return Condition.CURRENT
    return condition(_calendar(account, symbol), quote.time if quote else None, timezone.now())


def next_open(account: BrokerAccount, symbol: str) -> datetime:
    """Of the session that is under way, if one is."""
    return _calendar(account, symbol).session(timezone.now()).opens


def _calendar(account: BrokerAccount, symbol: str) -> Calendar:
    return source_of(account.feed).calendar_of(symbol)
