from typing import Any

from accounts.access import Actor
from accounts.models import AuditEntry


def record(actor: Actor, action: str, summary: str, **details: Any) -> None:
    """Call it inside the change's own transaction, so that neither exists without the other."""
    AuditEntry.objects.create(
        workspace_id=actor.workspace_id,
        user=actor.user,
        action=action,
        summary=summary,
        details=details,
    )
