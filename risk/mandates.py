"""Gives an agent a book, and tells the kernel on what terms it may trade there."""

from decimal import Decimal
from typing import Any, NamedTuple
from uuid import UUID

from accounts.access import Actor
from accounts.errors import Conflict
from brokers.books import unallocated_cash
from brokers.core.orders import OPEN
from brokers.models import Book, BrokerAccount
from risk import ledger
from risk.breakers import review_breaker
from risk.consent import has_consented
from risk.core.envelope import missing_limits
from risk.core.gate import Ruling, Verdict
from risk.core.watch import Watch
from risk.decisions import end_pending
from risk.limits import wider_envelopes
from risk.models import Decision, Guard
from risk.withdrawal import withdraw_executors


class Mandate(NamedTuple):
    autonomy: str
    envelope: dict[str, Any]
    goals: list[dict[str, Any]]


def open_book(account: BrokerAccount, agent_id: UUID, name: str, capital: Decimal | None) -> Book:
    """The agent's book on the account. A new one takes the capital, or all the unallocated cash."""
    book: Book | None = account.books.filter(agent_id=agent_id).first()
    if book:
        return book
    free = unallocated_cash(account)
    if free <= 0:
        raise Conflict(f"{account} has no unallocated cash: other agents' books hold all of it.")
    capital = capital or free
    if capital > free:
        raise Conflict(f"The capital is {capital:,.2f}, but {account} has {free:,.2f} unallocated.")
    book = account.books.create(
        workspace_id=account.workspace_id,
        agent_id=agent_id,
        name=name,
        capital=capital,
        cash=capital,
        settings={},
    )
    facts = {"book": book.id, "account": account.id, "agent": agent_id, "capital": capital}
    ledger.append(book.workspace_id, "book_opened", **facts)
    return book


def require_settled(book: Book) -> None:
    if book.positions.exists() or book.orders.filter(status__in=OPEN).exists():
        raise Conflict(
            f"{book.name} has a position or an open order on {book.account}. Close it first."
        )


def close_book(book: Book) -> None:
    require_settled(book)
    end_pending(Decision.objects.filter(book=book), Ruling(Verdict.VOIDED, "The agent was deleted"))
    book.closed = True
    book.save(update_fields=["closed"])
    ledger.append(book.workspace_id, "book_closed", book=book.id, cash=book.cash)


def require_envelope(book: Book, mandate: Mandate) -> None:
    wider = wider_envelopes(book.workspace_id, book.account_id).values()
    needy = "Real money" if book.account.is_live else "Full auto"
    is_needed = book.account.is_live or mandate.autonomy == "full_auto"
    if is_needed and (missing := missing_limits(mandate.envelope, *wider)):
        raise Conflict(f"{needy} needs an envelope. Set {', '.join(missing)}.")


def grant(actor: Actor, book: Book, mandate: Mandate, *, arming: bool = True) -> None:
    """Call it under the trading lock. With `arming`, full auto rests on this actor's consent."""
    if arming:
        require_envelope(book, mandate)
        if mandate.autonomy == "full_auto" and not has_consented(actor.workspace_id, actor.user.id):
            raise Conflict("Full auto needs you to accept the current risk disclaimer.")
    if Guard.objects.filter(book=book).exclude(autonomy=mandate.autonomy).exists():
        # They were cleared as a whole under the old one.
        withdraw_executors(Book.objects.filter(pk=book.pk), "The agent's autonomy changed")
    terms = mandate._asdict() | ({"armed_by": actor.user} if arming else {})
    opening = {"armed_by": actor.user, "watch": Watch.opening(book.capital).to_json()}
    guard, _ = Guard.objects.update_or_create(
        workspace_id=book.workspace_id,
        book=book,
        defaults=terms,
        create_defaults=terms | opening,
    )
    if mandate.autonomy == "advisory":
        voided = Ruling(Verdict.VOIDED, "The agent became advisory")
        end_pending(Decision.objects.filter(book=book), voided)
    ledger.append(
        book.workspace_id, "mandate", book=book.id, by=actor.user.email, **mandate._asdict()
    )
    review_breaker(guard, Watch.from_json(guard.watch), book.positions.count())


def set_playbook_limits(book: Book, limits: dict[str, float]) -> None:
    """They bind the agent beside its envelope until its next start. Hold the trading lock."""
    if (
        Guard.objects.filter(book=book)
        .exclude(playbook_limits=limits)
        .update(playbook_limits=limits)
    ):
        ledger.append(book.workspace_id, "playbook_limits", book=book.id, limits=limits)
