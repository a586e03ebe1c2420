from typing import Any
from uuid import UUID

from accounts import audit
from accounts.access import Actor, Permission, require_staff
from accounts.errors import Conflict, Invalid
from accounts.locks import platform_lock, trading_lock
from accounts.models import User
from accounts.statements import select
from accounts.text import checked_text
from risk import ledger
from risk.models import Consent, Disclaimer

_MAX_TEXT = 20_000


def current_disclaimer() -> Disclaimer:
    return Disclaimer.objects.latest("version")


def has_consented(workspace_id: UUID, user_id: int) -> bool:
    current = "disclaimer_id = (SELECT max(version) FROM risk_disclaimer)"
    condition = f"workspace_id = %s AND user_id = %s AND {current}"
    return bool(select(Consent, condition, workspace_id, user_id))


def disclaimer_for(actor: Actor) -> dict[str, Any]:
    current, accepted = current_disclaimer(), has_consented(actor.workspace_id, actor.user.id)
    return {"version": current.version, "text": current.text, "accepted": accepted}


def publish_disclaimer(staff: User, text: str) -> None:
    """From now, full-auto agents take no new risk until it is accepted."""
    require_staff(staff)
    if not checked_text("text", text, _MAX_TEXT).strip():
        raise Invalid("text", "The disclaimer is empty.")
    with platform_lock():
        Disclaimer.objects.create(text=text.strip(), published_by=staff)


def accept_disclaimer(actor: Actor, version: int) -> None:
    actor.require(Permission.TRADE)
    with trading_lock(actor.workspace_id):
        current = current_disclaimer()
        if version != current.version:
            raise Conflict(f"The current version is {current.version}. Read and accept that one.")
        _, is_new = Consent.objects.get_or_create(
            workspace_id=actor.workspace_id, user=actor.user, disclaimer=current
        )
        if is_new:
            facts = {"by": actor.user.email, "version": version, "text": current.text}
            ledger.append(actor.workspace_id, "consent", **facts)
            audit.record(actor, "consent", f"Accepted version {version} of the risk disclaimer")
