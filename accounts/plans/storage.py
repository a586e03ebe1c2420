"""The bytes that a workspace's rows take in the database, compressed and without indexes."""

from contextlib import suppress
from uuid import UUID

from django.core.cache import cache
from django.db import connection
from django.db.models import Model
from redis import RedisError

from accounts.plans.models import Plan
from accounts.plans.quotas import QuotaExceeded, hold_lock, plan_of
from accounts.tables import tenant_tables
from accounts.tenancy import workspace_scope

MEGABYTE = 1_000_000
# The apps that are left out hold the trading record, which nobody can delete.
_PARTS = {"datasets": ("market",), "backtests": ("backtests",), "agents": ("agents", "memory")}
# These pass by themselves, or cannot be deleted either.
_FREE = {
    *("market.PriceUpload", "market.PriceUploadChunk", "market.DownloadPage", "market.Snapshot"),
    *("market.ArticleDigest", "agents.RecordedReply", "agents.ModelCharge", "backtests.Attempt"),
    *("backtests.Turn", "backtests.CpuUse"),
}
_REMEMBERED_SECONDS = 60


def storage_of(workspace_id: UUID, *, afresh: bool = False) -> dict[str, int]:
    """Bytes by part. Those of backtests and agents, which have many rows, may be a minute old."""
    key, slow = f"storage:{workspace_id}", None
    with suppress(RedisError):
        slow = None if afresh else cache.get(key)
    if slow is None:
        slow = {part: _measure(workspace_id, part) for part in ("backtests", "agents")}
        with suppress(RedisError):
            cache.set(key, slow, _REMEMBERED_SECONDS)
    return {"datasets": _measure(workspace_id, "datasets"), **slow}


def require_storage(workspace_id: UUID) -> None:
    """Before starting something whose size is not known yet."""
    plan = plan_of(workspace_id)
    if used := _use_beyond(workspace_id, plan):
        raise _refusal(plan, f"this workspace uses {megabytes(used)}")


def require_fit(workspace_id: UUID) -> None:
    """After storing something, in the transaction that a refusal then rolls back."""
    plan = plan_of(workspace_id)
    if plan.storage_mb is not None:
        hold_lock(f"storage {workspace_id}")
    if used := _use_beyond(workspace_id, plan):
        raise _refusal(plan, f"with this the workspace would use {megabytes(used)}")


def megabytes(size: int) -> str:
    return f"{size / MEGABYTE:,.2f} MB"


def _use_beyond(workspace_id: UUID, plan: Plan) -> int | None:
    if plan.storage_mb is None:
        return None
    # Nothing is refused on a remembered figure, so a deletion makes room at once.
    for afresh in (False, True):
        used = sum(storage_of(workspace_id, afresh=afresh).values())
        if used <= plan.storage_mb * MEGABYTE:
            return None
    return used


def _refusal(plan: Plan, use: str) -> QuotaExceeded:
    quota = f"{plan.storage_mb:,} MB of storage"
    return QuotaExceeded(plan, quota, use, "Delete datasets, backtests or agents")


def _measure(workspace_id: UUID, part: str) -> int:
    sums = [
        _sum_of(model)
        for model in tenant_tables()
        if model._meta.app_label in _PARTS[part] and model._meta.label not in _FREE
    ]
    with workspace_scope(workspace_id), connection.cursor() as cursor:
        cursor.execute(f"SELECT {' + '.join(sums)}", {"workspace": workspace_id})
        return int(cursor.fetchone()[0])


def _sum_of(model: type[Model]) -> str:
    """Column by column, since the size of a whole row would read every large value."""
    columns = (field.column for field in model._meta.concrete_fields)
    size = " + ".join(f'coalesce(pg_column_size("{column}"), 0)' for column in columns)
    table = model._meta.db_table
    return f"(SELECT coalesce(sum({size}), 0) FROM {table} WHERE workspace_id = %(workspace)s)"
