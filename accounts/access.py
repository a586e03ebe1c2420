"""Who is acting, in which workspace, and what they may do."""

from dataclasses import dataclass
from datetime import datetime
from enum import Enum
from uuid import UUID

from accounts.errors import Forbidden
from accounts.models import Membership, Role, Scope, User, Workspace


class Permission(Enum):
    """What it allows, the roles that have it, and the scope that a token needs for it."""

    READ = ("read this workspace", frozenset(Role), Scope.READ)
    TRADE = (
        "change agents, datasets or backtests",
        frozenset({Role.OWNER, Role.TRADER}),
        Scope.TRADE,
    )
    APPROVE = (
        "approve orders",
        frozenset({Role.OWNER, Role.TRADER, Role.RISK_OFFICER}),
        Scope.APPROVE,
    )
    HALT = (
        "stop, kill or resume agents, or reduce positions",
        frozenset({Role.OWNER, Role.TRADER, Role.RISK_OFFICER}),
        Scope.TRADE,
    )
    SET_LIMITS = (
        "set the limits of an account or the workspace, or resume one",
        frozenset({Role.OWNER, Role.RISK_OFFICER}),
        Scope.TRADE,
    )
    MODELS = ("change or test models, or set their budget", frozenset({Role.OWNER}), Scope.TRADE)
    BROKERS = (
        "link or unlink brokers, or allow real money",
        frozenset({Role.OWNER}),
        Scope.TRADE,
    )
    CHANNELS = ("change or test notification channels", frozenset({Role.OWNER}), Scope.TRADE)
    SERVERS = ("attach or change MCP servers", frozenset({Role.OWNER}), Scope.TRADE)
    EXPORT = ("export this workspace", frozenset({Role.OWNER}), Scope.TRADE)
    MANAGE = ("manage this workspace and its members", frozenset({Role.OWNER}), None)

    def __init__(self, deed: str, roles: frozenset[Role], scope: Scope | None) -> None:
        self.deed = deed
        self.roles = roles
        self.scope = scope


@dataclass(frozen=True)
class Actor:
    """`scopes` is None for a person who is signed in, and a token's scopes otherwise."""

    membership: Membership
    scopes: frozenset[str] | None = None
    # Acting from the admin console, and not as a member.
    is_staff: bool = False
    token_created_at: datetime | None = None

    @property
    def user(self) -> User:
        return self.membership.user

    @property
    def workspace(self) -> Workspace:
        return self.membership.workspace

    @property
    def workspace_id(self) -> UUID:
        return self.membership.workspace_id

    def may(self, permission: Permission) -> bool:
        in_scope = self.scopes is None or permission.scope in self.scopes
        return in_scope and self.membership.role in permission.roles

    def require(self, permission: Permission) -> None:
        if self.membership.role not in permission.roles:
            role = self.membership.get_role_display().lower()
            raise Forbidden(f"Your role, {role}, may not {permission.deed}. Ask an owner.")
        if not self.may(permission):
            needed = f"the {permission.scope} scope" if permission.scope else "a signed-in person"
            raise Forbidden(f"This token may not {permission.deed}: that needs {needed}.")


def require_staff(user: User) -> None:
    if not (user.is_staff and user.is_active):
        raise Forbidden("Only staff may do that.")
