import logging
from datetime import timedelta
from typing import NamedTuple
from uuid import UUID

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.mail import send_mail
from django.core.validators import validate_email
from django.db import transaction
from django.utils import timezone

from accounts import audit
from accounts.access import Actor, Permission
from accounts.actions.members import checked_role
from accounts.errors import Forbidden, Invalid, NotFound
from accounts.limits import MAX_EMAIL
from accounts.models import Invitation, Membership, User
from accounts.secrets import digest_of, new_secret
from accounts.tenancy import Crossing, across_workspaces, workspace_scope
from accounts.text import checked_name

logger = logging.getLogger(__name__)

LIFETIME = timedelta(days=7)
_GONE = "This invitation was used, withdrawn or has expired. Ask for a new one."


class Invited(NamedTuple):
    invitation: Invitation
    link: str
    emailed: bool


@transaction.atomic
def invite(actor: Actor, email: str, role: str) -> Invited:
    """Inviting an address again replaces its earlier link."""
    actor.require(Permission.MANAGE)
    email = checked_email(email)
    if Membership.objects.within(actor.workspace_id).filter(user__email=email).exists():
        raise Invalid("email", f"{email} is already a member.")
    secret = new_secret()
    invitation, _ = Invitation.objects.update_or_create(
        workspace_id=actor.workspace_id,
        email=email,
        defaults={
            "role": checked_role(role),
            "digest": digest_of(secret),
            "invited_by": actor.membership,
            "expires_at": timezone.now() + LIFETIME,
        },
    )
    summary = f"Invited {email} as {invitation.get_role_display().lower()}"
    audit.record(actor, "invitation.create", summary)
    link = f"{settings.SITE_URL}/join/{secret}"
    return Invited(invitation, link, settings.HAS_MAIL_SERVER and _send(actor, invitation, link))


@transaction.atomic
def withdraw_invitation(actor: Actor, invitation_id: UUID) -> None:
    invitation = Invitation.objects.fetch(actor.workspace_id, invitation_id)
    actor.require(Permission.MANAGE)
    audit.record(actor, "invitation.withdraw", f"Withdrew the invitation of {invitation.email}")
    invitation.delete()


def open_invitation(secret: str) -> Invitation | None:
    with across_workspaces(Crossing.SECRET_LOOKUP):
        invitation: Invitation | None = (
            Invitation.objects.select_related("workspace", "invited_by__user")
            .filter(digest=digest_of(secret), expires_at__gt=timezone.now())
            .first()
        )
    return invitation


def invitation_for(user: User, secret: str) -> Invitation:
    if (invitation := open_invitation(secret)) is None:
        raise NotFound(_GONE)
    if user.email.lower() != invitation.email:
        raise Forbidden("This invitation is for another email address. Sign in with that one.")
    return invitation


def accept_invitation(user: User, secret: str) -> Membership:
    invitation = invitation_for(user, secret)
    with workspace_scope(invitation.workspace_id):
        if not Invitation.objects.filter(pk=invitation.pk, digest=invitation.digest).delete()[0]:
            raise NotFound(_GONE)
        membership, _ = Membership.objects.get_or_create(
            workspace=invitation.workspace, user=user, defaults={"role": invitation.role}
        )
        summary = f"Joined as {membership.get_role_display().lower()}"
        audit.record(Actor(membership), "invitation.accept", summary)
    return membership


def checked_email(text: str) -> str:
    email = checked_name("email", text, MAX_EMAIL).lower()
    try:
        validate_email(email)
    except ValidationError:
        raise Invalid("email", f"{email} is not an email address.") from None
    return email


def _send(actor: Actor, invitation: Invitation, link: str) -> bool:
    body = (
        f'{actor.user.email} invites you to the Tradehelm workspace "{actor.workspace.name}" as '
        f"{invitation.get_role_display().lower()}.\n\nTo accept, open this link within "
        f"{LIFETIME.days} days:\n{link}\n"
    )
    try:
        send_mail("[Tradehelm] An invitation to a workspace", body, None, [invitation.email])
    except OSError as error:
        logger.warning("An invitation could not be emailed: %s", error)
        return False
    return True
