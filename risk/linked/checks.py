"""What the gate asks about a linked account, beyond what it asks about a paper one."""

from collections.abc import Sequence
from datetime import timedelta

from django.conf import settings
from django.utils import timezone

from brokers.core.instruments import Netting
from brokers.models import Book, BrokerAccount, Health, Order, Position

# Three reconciliations of an idle account.
_STATE_LASTS = timedelta(minutes=3)


def why_closed_to_orders(account: BrokerAccount) -> str:
    """To exits and stops as well."""
    if account.health == Health.UNLINKED:
        return f"account: {account} is unlinked"
    if account.is_live and not settings.LIVE_TRADING:
        return "live_trading: this server's operator has not set TRADEHELM_LIVE_TRADING"
    return ""


def why_unsound(account: BrokerAccount) -> str:
    """Why the account can take no new risk, in any symbol."""
    if account.is_live and not account.live_confirmed:
        return f"live_confirmation: an owner has yet to allow real money on {account}"
    if account.health != Health.CONNECTED:
        return f"account: {account} is {account.health}. {account.trouble}".rstrip(". ")
    if account.synced_at is None or timezone.now() - account.synced_at > _STATE_LASTS:
        return f"account: {account} has not been reconciled lately"
    return ""


def why_no_new_risk(book: Book, symbol: str, open_orders: Sequence[Order]) -> str:
    account = book.account
    if cause := why_unsound(account):
        return cause
    if account.differences.filter(symbol=symbol).exists():
        return f"reconciliation: the books and the broker disagree on {symbol}"
    if account.abilities.netting == Netting.NETTED and (owner := _owner(book, symbol, open_orders)):
        return f"netting: {symbol} belongs to the book of {owner.name} until that is flat"
    return ""


def _owner(book: Book, symbol: str, open_orders: Sequence[Order]) -> Book | None:
    others = Position.objects.filter(book__account=book.account, symbol=symbol).exclude(book=book)
    if held := others.first():
        return held.book
    return next((o.book for o in open_orders if o.symbol == symbol and o.book_id != book.id), None)
