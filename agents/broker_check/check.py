"""Finds the account, runs the steps, and cleans up whatever happens."""

from collections.abc import Callable
from contextlib import suppress
from uuid import UUID, uuid5

from django.db.models import Q
from django.utils import timezone

from accounts.access import Actor, Permission
from accounts.errors import Refused
from accounts.locks import account_turn
from accounts.models import Membership
from accounts.tenancy import Crossing, across_workspaces, workspace_scope
from agents.broker_check.book import NAME, check_books, clear_away, remains
from agents.broker_check.steps import Steps
from agents.broker_check.waiting import CheckFailed, Pause, Waiter
from brokers.models import BrokerAccount
from market.feeds.sources import source_of

Say = Callable[[str], object]


def check_broker(name_or_id: str, symbol: str | None, say: Say, pause: Pause) -> None:
    """Raises `CheckFailed` unless every step passed and the book has been closed."""
    account = _demo_account(name_or_id)
    actor, source = _linker_of(account), source_of(account.feed)
    symbol = source.example if symbol is None else symbol
    if problem := source.symbol_problem(symbol, account.currency):
        raise CheckFailed(f"{problem}.")
    # Not the account's own turn, which the orders worker needs.
    with account_turn(uuid5(account.id, NAME)) as is_ours:
        if not is_ours:
            raise CheckFailed(f"Another check of {account} is under way.")
        say(f"Checking {account} with {symbol}, as {actor.user.email}.")
        waiter = Waiter(account, pause)
        try:
            _take(Steps(actor, account, symbol, waiter), say)
        finally:
            is_clean = _clean_up(actor, account, waiter, say)
    if not is_clean:
        raise CheckFailed("The check's book could not be closed.")
    say("Every step passed.")


def _demo_account(name_or_id: str) -> BrokerAccount:
    wanted = Q(name=name_or_id)
    with suppress(ValueError):
        wanted = Q(pk=UUID(name_or_id))
    with across_workspaces(Crossing.OVERSIGHT):
        found = list(BrokerAccount.objects.filter(wanted).select_related("link", "workspace"))
    if not found:
        raise CheckFailed(f"No account has the id or the name {name_or_id!r}.")
    if len(found) > 1:
        ids = ", ".join(f"{each.id} (in {each.workspace.name})" for each in found)
        raise CheckFailed(f"Several accounts have that name. Give an id: {ids}.")
    account: BrokerAccount = found[0]
    if account.is_paper:
        raise CheckFailed(f"{account} is on Tradehelm's simulator. Link a broker's demo account.")
    if account.is_live:
        raise CheckFailed(f"{account} holds real money. The check trades, so use a demo account.")
    return account


def _linker_of(account: BrokerAccount) -> Actor:
    if account.link is None:
        raise CheckFailed(f"{account} is unlinked. Link it again.")
    members = Membership.objects.within(account.workspace_id).select_related("user", "workspace")
    with workspace_scope(account.workspace_id):
        member = members.filter(user=account.link.user_id, user__is_active=True).first()
    if member is None or not Actor(member).may(Permission.BROKERS):
        raise CheckFailed(f"Whoever linked {account} is no longer an owner. Link it again.")
    return Actor(member)


def _take(steps: Steps, say: Say) -> None:
    for title, step in steps:
        began, result, seen = timezone.now(), "FAILED", ""
        try:
            result, seen = "ok", f": {step()}"
        except (CheckFailed, Refused) as failure:
            raise CheckFailed(f'Failed at "{title}". {failure}'.strip()) from None
        except KeyboardInterrupt:
            result = "stopped"
            raise
        finally:
            say(f"{result:<7}{(timezone.now() - began).total_seconds():5.1f} s  {title}{seen}")


def _clean_up(actor: Actor, account: BrokerAccount, waiter: Waiter, say: Say) -> bool:
    """True if the book is closed."""
    try:
        with workspace_scope(account.workspace_id):
            if any(remains(account)):
                say("Cleaning up. Ctrl-C stops waiting for that.")
        clear_away(actor, account, waiter)
    except (CheckFailed, Refused) as failure:
        say(f"Could not clean up. {failure}")
    except KeyboardInterrupt:
        say("Stopped waiting. The orders worker still sends what has been asked of it.")
    with workspace_scope(account.workspace_id):
        left, is_open = list(remains(account)), check_books(account).exists()
    say(
        "Left, as last seen at the broker:"
        if left
        else "The check's book has no order or position left."
    )
    for each in left:
        say(f"  {each}")
    if is_open:
        say(f'The book "{NAME}" stays open, with its cash. Run check-broker again to clear it.')
    return not is_open
