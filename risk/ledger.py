"""Each workspace's chain of records. The database lets it only grow."""

import hashlib
import json
from typing import Any
from uuid import UUID

from django.db.models import OuterRef, Subquery
from django.utils import timezone

from accounts.locks import trading_lock
from accounts.models import Workspace
from accounts.statements import run
from accounts.tenancy import Crossing, across_workspaces
from risk.models import LedgerEntry

# The same hash as `link`, in one statement, because every order writes several entries.
_APPEND = """
    WITH new (workspace, kind, body) AS (VALUES (%s::uuid, %s::text, %s::text)), last AS (
        SELECT number, hash FROM risk_ledgerentry WHERE workspace_id = $1
        ORDER BY number DESC LIMIT 1
    ), head AS (
        SELECT coalesce(max(number), 0) + 1 AS number, coalesce(max(hash), '') AS hash FROM last
    )
    INSERT INTO risk_ledgerentry (workspace_id, number, kind, body, hash)
    SELECT workspace, number, kind, body, encode(sha256(convert_to(
        concat_ws('|', hash, workspace, number, kind, body), 'UTF8'
    )), 'hex') FROM head, new
"""


def link(previous_hash: str, workspace_id: UUID, number: int, kind: str, body: str) -> str:
    return hashlib.sha256(
        f"{previous_hash}|{workspace_id}|{number}|{kind}|{body}".encode()
    ).hexdigest()


def append(workspace_id: UUID, kind: str, /, **facts: Any) -> None:
    """Decimals, ids and times are written as text."""
    body = json.dumps({"at": timezone.now().isoformat(), **facts}, sort_keys=True, default=str)
    with trading_lock(workspace_id):
        run(_APPEND, workspace_id, kind, body)


def latest_numbers() -> dict[UUID, int]:
    """Of each open workspace that has an entry. It reads one row of each, however long they are."""
    latest = LedgerEntry.objects.filter(workspace=OuterRef("pk")).order_by("-number")
    with across_workspaces(Crossing.SCHEDULER):
        workspaces = Workspace.objects.filter(closed_at=None)
        rows = workspaces.values_list("id", Subquery(latest.values("number")[:1]))
        return {workspace_id: number for workspace_id, number in rows if number}
