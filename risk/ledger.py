"""Each workspace's chain of records. The database lets it only grow."""

import hashlib
import json
from typing import Any
from uuid import UUID

from django.db import connection
from django.utils import timezone

from accounts.locks import trading_lock

# The same hash as `link`, in one statement, because every order writes several entries.
_APPEND = """
    WITH last AS (
        SELECT number, hash FROM risk_ledgerentry WHERE workspace_id = %(workspace)s
        ORDER BY number DESC LIMIT 1
    ), head AS (
        SELECT coalesce(max(number), 0) + 1 AS number, coalesce(max(hash), '') AS hash FROM last
    )
    INSERT INTO risk_ledgerentry (workspace_id, number, kind, body, hash)
    SELECT %(workspace)s, number, %(kind)s, %(body)s, encode(sha256(convert_to(
        concat_ws('|', hash, %(workspace)s, number, %(kind)s, %(body)s), 'UTF8'
    )), 'hex') FROM head
"""


def link(previous_hash: str, workspace_id: UUID, number: int, kind: str, body: str) -> str:
    return hashlib.sha256(
        f"{previous_hash}|{workspace_id}|{number}|{kind}|{body}".encode()
    ).hexdigest()


def append(workspace_id: UUID, kind: str, /, **facts: Any) -> None:
    """Decimals, ids and times are written as text."""
    body = json.dumps({"at": timezone.now().isoformat(), **facts}, sort_keys=True, default=str)
    with trading_lock(workspace_id), connection.cursor() as cursor:
        cursor.execute(_APPEND, {"workspace": workspace_id, "kind": kind, "body": body})
