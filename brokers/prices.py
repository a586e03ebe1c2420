"""How far an account's quotes can be relied on."""

from datetime import datetime

from django.utils import timezone

from brokers.models import BrokerAccount, Quote
from market.feeds.condition import Condition, condition
from market.feeds.sources import SOURCES


def condition_of(account: BrokerAccount, quote: Quote | None) -> Condition:
    """A replay's clock waits, so its quotes never grow old."""
    if not account.feed:
        return Condition.CURRENT
    return condition(SOURCES[account.feed].calendar, quote.time if quote else None, timezone.now())


def next_open(account: BrokerAccount) -> datetime:
    """Of the session that is under way, if one is."""
    return SOURCES[account.feed].calendar.session(timezone.now()).opens
