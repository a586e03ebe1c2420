"""This process's connections to linked accounts. Only their holder has any."""

import logging
import os
import threading
from functools import partial
from uuid import UUID

from accounts.events import enqueue
from accounts.threads import Threads
from brokers.linked.vault import StoredVault
from brokers.models import BrokerAccount
from brokers.venues.errors import Revoked
from brokers.venues.profiles import profile_of
from brokers.venues.protocol import Venue

logger = logging.getLogger(__name__)

_venues: dict[tuple[int, UUID], tuple[UUID, Venue]] = {}
_lock = threading.Lock()
# A slow Redis must not hold up the thread that reads a connection for many accounts.
_wakers = Threads(1, "wake-up")


def venue_of(account: BrokerAccount) -> Venue:
    if account.link_id is None:
        raise Revoked("The account was unlinked")
    key, connector = (os.getpid(), account.id), profile_of(account.broker).connector
    with _lock:
        link_id, earlier = _venues.get(key, (None, None))
        if earlier and link_id == account.link_id:
            return earlier
        wake = partial(_wakers.submit, enqueue, "risk.tend", account.workspace_id, account.id)
        vault = StoredVault(account.workspace_id, account.link_id)
        venue = connector.connect(vault, account.offer, wake)
        _venues[key] = account.link_id, venue
    if earlier:
        earlier.close()
    return venue


def disconnect(account_id: UUID) -> None:
    with _lock:
        _, venue = _venues.pop((os.getpid(), account_id), (None, None))
    if venue:
        venue.close()


def disconnect_all() -> None:
    for _, account_id in list(_venues):
        try:
            disconnect(account_id)
        except Exception as error:  # The others must still be closed.
            logger.error("%s while disconnecting account %s", type(error).__name__, account_id)
