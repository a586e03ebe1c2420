import uuid
from collections.abc import Callable

from django.db import transaction

from accounts import audit
from accounts.access import Actor, Permission
from accounts.models import Membership, Role, User, Workspace
from accounts.plans.succession import carry_in, inheritance_of
from accounts.tenancy import Crossing, across_workspaces, workspace_scope
from accounts.text import checked_name

# Higher apps add what every new workspace starts with.
furnishers: list[Callable[[Workspace], None]] = []


def create_workspace(user: User, name: str) -> Membership:
    workspace_id = uuid.uuid4()
    plan, used = inheritance_of(user)
    with workspace_scope(workspace_id):
        workspace = Workspace.objects.create(
            id=workspace_id, name=checked_name("name", name), plan=plan
        )
        carry_in(workspace_id, used)
        membership = Membership.objects.create(workspace=workspace, user=user, role=Role.OWNER)
        for furnish in furnishers:
            furnish(workspace)
        audit.record(Actor(membership), "workspace.create", "Created the workspace")
    return membership


def memberships_of(user: User) -> list[Membership]:
    """Oldest first."""
    with across_workspaces(Crossing.OWN_MEMBERSHIPS):
        memberships = Membership.objects.filter(user=user).select_related("workspace", "user")
        return list(memberships.order_by("created_at"))


@transaction.atomic
def create_own_workspace(user: User) -> Membership:
    """The workspace that a user owns, made now if they have none."""
    User.objects.select_for_update(no_key=True).get(pk=user.pk)
    owned = (each for each in memberships_of(user) if each.role == Role.OWNER)
    name = f"{user.email.partition('@')[0][:80]}'s workspace"
    return next(owned, None) or create_workspace(user, name)


@transaction.atomic
def rename_workspace(actor: Actor, name: str) -> None:
    actor.require(Permission.MANAGE)
    actor.workspace.name = checked_name("name", name)
    actor.workspace.save(update_fields=["name"])
    audit.record(actor, "workspace.rename", f"Renamed the workspace to {actor.workspace.name}")
