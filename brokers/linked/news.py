"""A linked account's news, for the personas on it."""

from contextlib import closing
from datetime import datetime
from functools import partial
from typing import cast

from django.db import connection

from brokers.linked.vault import StoredVault
from brokers.models import BrokerAccount, Health
from brokers.venues.errors import NoSuchSymbol, VenueError
from brokers.venues.profiles import profile_of
from brokers.venues.protocol import NewsVenue
from market.context.items import Item, article
from market.context.news_sources import NewsSource, NoNews


def news_source_of(account: BrokerAccount) -> NewsSource | None:
    """Nothing is asked of the broker until the source is read."""
    if account.is_paper or not (profile := profile_of(account.broker)).has_news:
        return None
    return NewsSource(profile.name, account.feed, partial(_fetch, account))


def _fetch(account: BrokerAccount, symbol: str, since: datetime, until: datetime) -> list[Item]:
    """Over a connection of its own, since the lasting ones are the orders worker's."""
    if connection.in_atomic_block:
        raise RuntimeError("a broker's news cannot be read inside a transaction")
    if account.link_id is None or account.health == Health.REVOKED:
        raise NoNews(f"the account is {account.health}", ask_again=True)
    vault = StoredVault(account.workspace_id, account.link_id)
    try:
        venue = profile_of(account.broker).connector.connect(vault, account.offer, lambda: None)
        with closing(cast(NewsVenue, venue)) as reader:
            found = reader.news(symbol, since, until)
    except VenueError as error:
        raise NoNews(str(error), ask_again=isinstance(error, NoSuchSymbol)) from None
    return [
        article(symbol, max(each.published, each.updated), each.headline, each.summary, each.source)
        for each in found
    ]
