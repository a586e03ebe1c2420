"""Kill and resume. A kill commits in its own request, and needs neither Redis nor a worker."""

from collections.abc import Callable
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone

from accounts import audit
from accounts.access import Actor, Permission, require_staff
from accounts.errors import Conflict
from accounts.events import announce
from accounts.locks import platform_lock, trading_lock
from accounts.models import User
from accounts.tenancy import Crossing, across_workspaces
from brokers.core.intents import ENTRIES
from brokers.core.orders import OPEN, Status
from brokers.models import Book, BrokerAccount, Order, Origin
from risk import ledger
from risk.core.gate import Ruling, Verdict
from risk.decisions import end_pending, void_order
from risk.dispatch import dispatch_soon
from risk.halt_state import PLATFORM_HALTED, halt_covering
from risk.manual import flatten_book
from risk.models import Decision, Halt, HaltScope, PlatformHalt

# Higher apps learn, under the lock, that a workspace's halts have changed.
listeners: list[Callable[[UUID], None]] = []


def account_or_workspace(actor: Actor, account_id: object) -> tuple[HaltScope, UUID, str]:
    """The scope, target and name to halt. Without an account, it is the workspace."""
    if not account_id:
        return HaltScope.WORKSPACE, actor.workspace_id, "the workspace"
    account = BrokerAccount.objects.fetch(actor.workspace_id, account_id)
    return HaltScope.ACCOUNT, account.id, account.name


def kill(actor: Actor, scope: HaltScope, target: UUID, name: str, *, flatten: bool = False) -> None:
    """Protective stops stay. Killing again changes nothing, but can still flatten."""
    actor.require(Permission.HALT)
    workspace_id, by = actor.workspace_id, actor.user.email
    with trading_lock(workspace_id):
        _, is_new = Halt.objects.get_or_create(
            workspace_id=workspace_id, target=target, defaults={"scope": scope, "user": actor.user}
        )
        if is_new or flatten:
            ledger.append(workspace_id, "halt", scope=scope, target=target, by=by, flatten=flatten)
            audit.record(actor, "kill", f"Killed {'and flattened ' if flatten else ''}{name}")
        key = {HaltScope.AGENT: "agent_id", HaltScope.ACCOUNT: "account"}.get(scope, "workspace")
        books = Book.objects.within(workspace_id).filter(**{key: target})
        _enforce(workspace_id, books, f"{by} killed the {scope}", flatten)


def resume(actor: Actor, scope: HaltScope, target: UUID, name: str) -> None:
    """Agents stay stopped until someone starts them."""
    actor.require(Permission.HALT if scope == HaltScope.AGENT else Permission.SET_LIMITS)
    with trading_lock(actor.workspace_id):
        if not Halt.objects.within(actor.workspace_id).filter(target=target).delete()[0]:
            wider = halt_covering(actor.workspace_id)
            raise Conflict(f"{wider}; resume that." if wider else f"The {scope} was not killed.")
        ledger.append(actor.workspace_id, "resume", scope=scope, target=target, by=actor.user.email)
        audit.record(actor, "resume", f"Resumed {name}")
        _notify(actor.workspace_id)


def kill_platform(staff: User, *, flatten: bool = False) -> None:
    require_staff(staff)
    with platform_lock():
        if not PlatformHalt.objects.filter(lifted_at=None).exists():
            PlatformHalt.objects.create(user=staff)
    for workspace_id in _trading_workspaces():
        with trading_lock(workspace_id):
            ledger.append(workspace_id, "halt", scope="platform", by=staff.email, flatten=flatten)
            _enforce(workspace_id, Book.objects.within(workspace_id), PLATFORM_HALTED, flatten)


def resume_platform(staff: User) -> None:
    require_staff(staff)
    with platform_lock():
        in_force = PlatformHalt.objects.filter(lifted_at=None)
        if not in_force.update(lifted_at=timezone.now(), lifted_by=staff):
            raise Conflict("The platform is not halted.")
    for workspace_id in _trading_workspaces():
        with trading_lock(workspace_id):
            ledger.append(workspace_id, "resume", scope="platform", by=staff.email)
            _notify(workspace_id)


def _enforce(workspace_id: UUID, books: QuerySet[Book], cause: str, flatten: bool) -> None:
    end_pending(Decision.objects.filter(book__in=books), Ruling(Verdict.VOIDED, cause))
    for order in Order.objects.filter(book__in=books, status__in=OPEN, origin=Origin.AGENT):
        if order.status == Status.QUEUED:
            void_order(order, cause)
        elif order.action in ENTRIES or flatten:
            order.cancel_requested = True
            order.save(update_fields=["cancel_requested"])
    for book in books.filter(closed=False) if flatten else ():
        flatten_book(book, "flattened")
    for account in BrokerAccount.objects.filter(books__in=books).distinct():
        dispatch_soon(account)
    _notify(workspace_id)


def _notify(workspace_id: UUID) -> None:
    for listener in listeners:
        listener(workspace_id)
    announce(workspace_id, "trading")


def _trading_workspaces() -> list[UUID]:
    with across_workspaces(Crossing.OVERSIGHT):
        return list(Book.objects.values_list("workspace_id", flat=True).distinct())
