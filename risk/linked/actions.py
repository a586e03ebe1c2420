"""What an owner does to a linked account."""

from uuid import UUID

from django.conf import settings

from accounts import audit
from accounts.access import Actor, Permission
from accounts.errors import Conflict, Invalid
from accounts.events import announce
from accounts.locks import trading_lock
from brokers.core.orders import UNSENT
from brokers.linked.linking import forget_if_unused
from brokers.models import BrokerAccount, Health
from risk import ledger
from risk.core.gate import Ruling, Verdict
from risk.decisions import end_pending, void_order
from risk.dispatch import dispatch_later
from risk.executors.ending import end_executors
from risk.models import Decision
from risk.real_money import require_second_factor
from risk.withdrawal import withdraw_entries

LIVE_PHRASE = "trade real money"


def is_live_phrase(text: str) -> bool:
    return text.strip().lower() == LIVE_PHRASE


def unlink_account(actor: Actor, account_id: UUID) -> BrokerAccount:
    """Its books stay, and so do its positions and stops at the broker. Its credentials go."""
    with trading_lock(actor.workspace_id):
        account = _linked(actor, account_id)
        cause, link_id = "The account was unlinked", account.link_id
        end_executors(account.books.all(), cause)
        end_pending(Decision.objects.filter(book__account=account), Ruling(Verdict.VOIDED, cause))
        for order in account.orders.filter(status__in=UNSENT):
            void_order(order, cause)
        account.link, account.health, account.trouble = None, Health.UNLINKED, ""
        account.live_confirmed, account.sync_due_at = False, None
        account.save()
        forget_if_unused(link_id)
        _record(actor, account, "account.unlink", f"Unlinked {account}")
        dispatch_later(account)  # The worker lets go of its connection.
    return account


def allow_real_money(actor: Actor, account_id: UUID, confirmation: str) -> BrokerAccount:
    with trading_lock(actor.workspace_id):
        account = _linked(actor, account_id)
        require_second_factor(actor, pk=account.id)
        if not account.is_live:
            raise Conflict(f"{account} is a demo account.")
        if not settings.LIVE_TRADING:
            raise Conflict("This server's operator must first set TRADEHELM_LIVE_TRADING=1.")
        if not is_live_phrase(confirmation):
            raise Invalid("confirmation", f"Type the words: {LIVE_PHRASE}")
        account.live_confirmed = True
        account.save(update_fields=["live_confirmed"])
        _record(actor, account, "account.live", f"Allowed real money on {account}")
    return account


def forbid_real_money(actor: Actor, account_id: UUID) -> BrokerAccount:
    """No new risk is taken there. Exits and stops still work."""
    with trading_lock(actor.workspace_id):
        account = BrokerAccount.objects.fetch(actor.workspace_id, account_id)
        actor.require(Permission.HALT)
        if not account.live_confirmed:
            raise Conflict(f"Real money is not allowed on {account}.")
        account.live_confirmed = False
        account.save(update_fields=["live_confirmed"])
        withdraw_entries(account.books.all(), "Real money was switched off")
        _record(actor, account, "account.live", f"Switched off real money on {account}")
    return account


def _linked(actor: Actor, account_id: UUID) -> BrokerAccount:
    account: BrokerAccount = BrokerAccount.objects.fetch(actor.workspace_id, account_id)
    actor.require(Permission.BROKERS)
    if account.link_id is None:
        raise Conflict(f"{account} is not linked to a broker.")
    return account


def _record(actor: Actor, account: BrokerAccount, action: str, summary: str) -> None:
    facts = {"health": account.health, "live_confirmed": account.live_confirmed}
    ledger.append(actor.workspace_id, "account", account=account.id, by=actor.user.email, **facts)
    audit.record(actor, action, summary, id=str(account.id))
    announce(actor.workspace_id, "trading")
