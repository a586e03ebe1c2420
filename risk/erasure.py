"""Deletes the data of closed workspaces. It can be interrupted, and repeated."""

import logging
from datetime import timedelta
from uuid import UUID

from celery import shared_task
from django.db import connection
from django.db.models import F, Model, Q
from django.utils import timezone

from accounts.locks import try_request_lock
from accounts.models import AuditEntry, Workspace
from accounts.tables import tenant_tables
from accounts.tenancy import Crossing, across_workspaces, workspace_scope
from brokers.models import AccountEvent, ClosedTrade, Fill
from market.models import Stream
from risk.models import Consent, LedgerEntry

logger = logging.getLogger(__name__)

KEPT = (LedgerEntry, AuditEntry, Consent)
# For workers to let go of its sandboxes and its brokers' connections.
GRACE = timedelta(minutes=1)
# Then it is erased once more, of whatever work that was under way has written since.
STRAGGLERS = timedelta(hours=1)
BATCH = 5_000
# The serving role may not delete these. A function of the database does, once the ledger says so.
_GUARDED = (Fill, ClosedTrade, AccountEvent)


@shared_task(name="risk.erase_closed")
def erase_closed() -> None:
    now = timezone.now()
    first = Q(erased_at=None, closed_at__lt=now - GRACE)
    again = Q(erased_at__lt=F("closed_at") + STRAGGLERS, closed_at__lt=now - STRAGGLERS)
    with across_workspaces(Crossing.SCHEDULER):
        due = list(Workspace.objects.filter(first | again).values_list("id", flat=True))
    for workspace_id in due:
        try:
            _erase(workspace_id)
        except Exception:
            logger.exception("Workspace %s was not erased, and will be tried again", workspace_id)


def _erase(workspace_id: UUID) -> None:
    """Long lists go in batches, and the rest at once, so that no sweep meets half an account."""
    tables = [model for model in tenant_tables() if model not in (*KEPT, *_GUARDED)]
    referred_to = {f.related_model for m in tenant_tables() for f in m._meta.concrete_fields}
    lock = f"erase {workspace_id}"
    for model in (each for each in tables if each not in referred_to):
        while _delete_a_full_batch(workspace_id, model, lock):
            pass
    with workspace_scope(workspace_id), connection.cursor() as cursor:
        if not try_request_lock(lock):
            return
        Stream.objects.filter(workspace=workspace_id).delete()
        cursor.execute("SELECT erase_trading_records(%s)", [workspace_id])
        # Keys are checked at commit, so any order will do.
        for model in tables:
            table = model._meta.db_table
            cursor.execute(f"DELETE FROM {table} WHERE workspace_id = %s", [workspace_id])
        Workspace.objects.filter(pk=workspace_id).update(erased_at=timezone.now())


def _delete_a_full_batch(workspace_id: UUID, model: type[Model], lock: str) -> bool:
    with workspace_scope(workspace_id):
        rows = model._default_manager.filter(workspace=workspace_id).order_by()
        keys = list(rows.values_list("pk", flat=True)[:BATCH])
        if len(keys) < BATCH or not try_request_lock(lock):
            return False
        rows.filter(pk__in=keys).delete()
        return True
