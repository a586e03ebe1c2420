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
from accounts.models import User, Workspace
from accounts.tenancy import Crossing, across_workspaces
from brokers.models import Book, BrokerAccount
from risk import ledger
from risk.dispatch import dispatch_soon
from risk.halt_state import PLATFORM_HALTED, halt_covering
from risk.manual import flatten_book
from risk.models import Halt, HaltScope, PlatformHalt
from risk.oversight import as_overseer
from risk.withdrawal import withdraw_everything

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
        halt, is_new = Halt.objects.get_or_create(
            workspace_id=workspace_id, target=target, defaults={"scope": scope, "user": actor.user}
        )
        if actor.is_staff and not halt.by_staff:
            halt.user, halt.by_staff, is_new = actor.user, True, True
            halt.save()
        if is_new or flatten:
            facts = {"scope": scope, "target": target, "name": name, "by": by, "flatten": flatten}
            ledger.append(workspace_id, "halt", **facts)
            audit.record(actor, "kill", f"Killed {'and flattened ' if flatten else ''}{name}")
        key = {HaltScope.AGENT: "agent_id", HaltScope.ACCOUNT: "account"}.get(scope, "workspace")
        books = Book.objects.within(workspace_id).filter(**{key: target})
        _enforce(workspace_id, books, f"{by} killed the {scope}", flatten)


def resume(actor: Actor, scope: HaltScope, target: UUID, name: str) -> None:
    """Agents stay stopped until someone starts them."""
    actor.require(Permission.HALT if scope == HaltScope.AGENT else Permission.SET_LIMITS)
    with trading_lock(actor.workspace_id):
        halt = Halt.objects.within(actor.workspace_id).filter(target=target)
        if not actor.is_staff and halt.filter(by_staff=True).exists():
            raise Conflict(f"Staff killed the {scope}, so only staff can resume it.")
        if not halt.delete()[0]:
            wider = halt_covering(actor.workspace_id)
            raise Conflict(f"{wider}; resume that." if wider else f"The {scope} was not killed.")
        ledger.append(actor.workspace_id, "resume", scope=scope, target=target, by=actor.user.email)
        audit.record(actor, "resume", f"Resumed {name}")
        _stop_flattening(actor.workspace_id)
        _notify(actor.workspace_id)


def kill_platform(staff: User, *, flatten: bool = False) -> None:
    require_staff(staff)
    with platform_lock():
        if not PlatformHalt.objects.filter(lifted_at=None).exists():
            PlatformHalt.objects.create(user=staff)
    for workspace_id in _trading_workspaces():
        with trading_lock(workspace_id):
            ledger.append(workspace_id, "halt", scope="platform", by=staff.email, flatten=flatten)
            _audit_staff(
                staff, workspace_id, "kill", f"Killed {'and flattened ' * flatten}the platform"
            )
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
            _audit_staff(staff, workspace_id, "resume", "Resumed the platform")
            _stop_flattening(workspace_id)
            _notify(workspace_id)


def _enforce(workspace_id: UUID, books: QuerySet[Book], cause: str, flatten: bool) -> None:
    withdraw_everything(books, cause, working_exits=flatten)
    for book in books.filter(closed=False, is_external=False) if flatten else ():
        flatten_book(book, "flattened")
        dispatch_soon(book.account)
    _notify(workspace_id)


def _stop_flattening(workspace_id: UUID) -> None:
    for book in Book.objects.within(workspace_id).filter(flattening="flattened"):
        if not halt_covering(workspace_id, book.account_id, book.agent_id):
            book.flattening = ""
            book.save(update_fields=["flattening"])


def _notify(workspace_id: UUID) -> None:
    for listener in listeners:
        listener(workspace_id)
    announce(workspace_id, "trading")


def _audit_staff(staff: User, workspace_id: UUID, action: str, summary: str) -> None:
    audit.record(as_overseer(staff, Workspace.objects.get(pk=workspace_id)), action, summary)


def _trading_workspaces() -> list[UUID]:
    with across_workspaces(Crossing.OVERSIGHT):
        return list(Book.objects.values_list("workspace_id", flat=True).distinct())
