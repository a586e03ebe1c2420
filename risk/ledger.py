"""Each workspace's chain of records. The database lets it only grow."""

import hashlib
import json
from typing import Any
from uuid import UUID

from django.utils import timezone

from accounts.locks import trading_lock
from risk.models import LedgerEntry


def link(previous_hash: str, workspace_id: UUID, number: int, kind: str, body: str) -> str:
    return hashlib.sha256(
        f"{previous_hash}|{workspace_id}|{number}|{kind}|{body}".encode()
    ).hexdigest()


def append(workspace_id: UUID, kind: str, /, **facts: Any) -> None:
    """Decimals, ids and times are written as text."""
    body = json.dumps({"at": timezone.now().isoformat(), **facts}, sort_keys=True, default=str)
    with trading_lock(workspace_id):
        entries = LedgerEntry.objects.within(workspace_id)
        number, previous = entries.order_by("-number").values_list("number", "hash").first() or (
            0,
            "",
        )
        entries.create(
            workspace_id=workspace_id,
            number=number + 1,
            kind=kind,
            body=body,
            hash=link(previous, workspace_id, number + 1, kind, body),
        )
