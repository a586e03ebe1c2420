"""What a risk officer sees of one workspace, and staff of all."""

from dataclasses import dataclass
from decimal import Decimal
from uuid import UUID

from accounts.access import Actor, require_staff
from accounts.models import Membership, Role, User, Workspace
from brokers.core.orders import Status
from brokers.models import Book
from risk.core.envelope import Usage
from risk.halt_state import halt_covering
from risk.limits import wider_envelopes
from risk.usage import book_usage


@dataclass(frozen=True)
class BookRisk:
    book: Book
    usage: Usage
    daily_loss: Decimal | None
    # The limit that is nearest to being spent, and the fraction of it that is.
    tightest_limit: str
    limit_use: Decimal | None
    unknown_orders: int
    halt: str
    # The symbols in which the books and the broker disagree.
    differences: list[str]


def book_risks(workspace_id: UUID) -> list[BookRisk]:
    books = Book.objects.within(workspace_id).filter(closed=False).order_by("created_at")
    books = books.select_related("guard", "account__replay")
    books = books.prefetch_related("positions", "account__quotes", "account__differences")
    return [risk_of(book) for book in books if book.positions.all() or not book.is_external]


def as_overseer(staff: User, workspace: Workspace) -> Actor:
    """Staff act in any workspace as its risk officer would, and are audited there likewise."""
    require_staff(staff)
    return Actor(Membership(workspace=workspace, user=staff, role=Role.RISK_OFFICER), is_staff=True)


def risk_of(book: Book) -> BookRisk:
    usage = book_usage(book, book.account.clock)
    confirmed = (each for each in book.account.differences.all() if each.confirmed)
    differences = sorted({each.symbol for each in confirmed if each.book_id in (None, book.id)})
    if book.is_external:  # It has no capital to lose, and no limit or halt holds it back.
        return BookRisk(book, usage, None, "", None, 0, "", differences)
    start = usage.day_start_equity
    loss = max(Decimal(0), 1 - usage.equity / start) if start > 0 else Decimal(0)
    used = {
        "max_daily_loss_pct": loss * 100,
        "max_open_exposure": usage.exposure,
        "max_consecutive_losses": usage.consecutive_losses,
        "max_orders_per_hour": usage.orders_last_hour,
        **({"max_leverage": usage.exposure / usage.equity} if usage.equity > 0 else {}),
    }
    envelopes = [book.guard.envelope, *wider_envelopes(book.workspace_id, book.account_id).values()]
    shares = [
        (used[name] / Decimal(str(envelope[name])), name)
        for envelope in envelopes
        for name in used.keys() & envelope.keys()
    ]
    share, name = max(shares) if shares else (None, "")
    unknown = book.orders.filter(status=Status.UNKNOWN).count()
    halt = halt_covering(book.workspace_id, book.account_id, book.agent_id)
    return BookRisk(book, usage, loss, name, share, unknown, halt, differences)
