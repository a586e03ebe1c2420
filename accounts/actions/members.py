from uuid import UUID

from django.db import transaction

from accounts import audit
from accounts.access import Actor, Permission
from accounts.errors import Conflict, Invalid
from accounts.events import announce
from accounts.models import Invitation, Membership, Role, Workspace


def checked_role(role: str) -> Role:
    if role not in Role.values:
        raise Invalid("role", f"Choose one of {', '.join(Role.values)}.")
    return Role(role)


@transaction.atomic
def change_role(actor: Actor, member_id: UUID, role: str) -> None:
    member = _locked_member(actor, member_id)
    actor.require(Permission.MANAGE)
    member.role = checked_role(role)
    if member.role != Role.OWNER:
        _require_another_owner(member)
        # Or a demoted owner could come back through an invitation of their own.
        Invitation.objects.within(actor.workspace_id).filter(invited_by=member).delete()
    member.save(update_fields=["role"])
    summary = f"Made {member.user.email} {member.get_role_display().lower()}"
    audit.record(actor, "member.change_role", summary)


@transaction.atomic
def remove_member(actor: Actor, member_id: UUID) -> None:
    """Owners remove anyone, and anyone may leave. The member's tokens end too."""
    member = _locked_member(actor, member_id)
    if member != actor.membership:
        actor.require(Permission.MANAGE)
    _require_another_owner(member)
    audit.record(actor, "member.remove", f"Removed {member.user.email}")
    announce(actor.workspace_id, "member_removed", id=str(member.id))
    member.delete()


def _locked_member(actor: Actor, member_id: UUID) -> Membership:
    # Without the lock, two owners could demote each other at once and leave none.
    Workspace.objects.select_for_update(no_key=True).get(pk=actor.workspace_id)
    return Membership.objects.fetch(actor.workspace_id, member_id)


def _require_another_owner(member: Membership) -> None:
    others = Membership.objects.within(member.workspace_id).exclude(pk=member.pk)
    if not others.filter(role=Role.OWNER).exists():
        raise Conflict("A workspace needs an owner. Make someone else an owner first.")
