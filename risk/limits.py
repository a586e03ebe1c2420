"""The envelopes of accounts and workspaces."""

from collections.abc import Callable
from typing import Any, TypeVar
from uuid import UUID

from accounts import audit
from accounts.access import Actor, Permission
from accounts.errors import Invalid
from accounts.events import announce
from accounts.locks import trading_lock
from accounts.statements import select
from brokers.core.terms import InvalidSetting
from brokers.models import BrokerAccount
from risk import ledger
from risk.core.envelope import Envelope, parse_envelope
from risk.core.loosening import loosened
from risk.models import Limits
from risk.real_money import require_second_factor
from risk.second_person import is_held

Parsed = TypeVar("Parsed")


def checked(field: str, parse: Callable[[Any], Parsed], value: Any) -> Parsed:
    try:
        return parse(value)
    except InvalidSetting as error:
        raise Invalid(field, f"{error}.") from None


def wider_envelopes(workspace_id: UUID, account_id: UUID | None) -> dict[str, Envelope]:
    """Those that are set, under the keys `account` and `workspace`."""
    condition = "workspace_id = %s AND (account_id = %s OR account_id IS NULL)"
    rows = select(Limits, condition, workspace_id, account_id)
    return {"account" if row.account_id else "workspace": row.envelope for row in rows}


def set_envelope(actor: Actor, account_id: UUID | None, envelope: Any) -> None:
    """With no account, the workspace's."""
    account = BrokerAccount.objects.fetch(actor.workspace_id, account_id) if account_id else None
    actor.require(Permission.SET_LIMITS)
    limits = checked("envelope", parse_envelope, envelope)
    with trading_lock(actor.workspace_id):
        scope, target = ("account", account.id) if account else ("workspace", actor.workspace_id)
        before = {"envelope": wider_envelopes(actor.workspace_id, account_id).get(scope, {})}
        name = str(account or "the workspace")
        if loosened(before, {"envelope": limits}):
            require_second_factor(actor, **{"pk": account.id} if account else {})
        if not is_held(actor, scope, target, name, before, {"envelope": limits}):
            store_envelope(actor, account, limits)


def store_envelope(actor: Actor, account: BrokerAccount | None, limits: Envelope) -> None:
    Limits.objects.update_or_create(
        workspace_id=actor.workspace_id, account=account, defaults={"envelope": limits}
    )
    facts = {"by": actor.user.email, "account": account and account.id, "envelope": limits}
    ledger.append(actor.workspace_id, "envelope", **facts)
    summary = f"Set the limits of {account or 'the workspace'}"
    audit.record(actor, "envelope.set", summary, envelope=limits)
    announce(actor.workspace_id, "trading")
