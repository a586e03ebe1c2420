from functools import lru_cache
from uuid import UUID

from accounts.tenancy import workspace_scope
from brokers.models import BrokerAccount
from market.core.timeline import Timeline


@lru_cache(maxsize=16)
def replayed_timeline(workspace_id: UUID, account_id: UUID) -> Timeline:
    with workspace_scope(workspace_id):
        return Timeline([each.load() for each in BrokerAccount.objects.get(pk=account_id).replays])
