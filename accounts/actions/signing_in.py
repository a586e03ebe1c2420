"""Changes to how a user signs in. Each is noted in the activity of all their workspaces."""

from allauth.mfa.models import Authenticator
from django.contrib.auth import SESSION_KEY
from django.contrib.sessions.models import Session
from django.db import transaction
from django.utils import timezone

from accounts.actions.workspaces import memberships_of
from accounts.errors import Conflict
from accounts.events import announce
from accounts.models import AuditEntry, User
from accounts.rate_limits import forget
from accounts.rates import Limit
from accounts.tenancy import workspace_scope

SESSION_ENDED = "session_ended"


def note_two_factor_on(user: User, own_session: str | None) -> None:
    """Every other session came in on the password alone, so it ends."""
    _end_sessions(user, but=own_session)
    _record(user, user, "two_factor.on", "Turned on two-factor login")


def note_two_factor_off(user: User) -> None:
    _record(user, user, "two_factor.off", "Turned off two-factor login")


def note_new_recovery_codes(user: User) -> None:
    _record(user, user, "two_factor.new_codes", "Replaced their recovery codes")


@transaction.atomic
def reset_two_factor(user: User, reason: str) -> None:
    """For the operator. The lost device may be signed in, so every session ends."""
    if not Authenticator.objects.filter(user=user).delete()[0]:
        raise Conflict(f"{user.email} does not use two-factor login.")
    _end_sessions(user)
    forget(Limit.SECOND_FACTOR, user.pk)
    summary = f"The operator reset the two-factor login of {user.email}: {reason}"
    _record(user, None, "two_factor.reset", summary)


def announce_session_ended(user: User) -> None:
    """So that its websockets close now, and not at their next check."""
    for membership in memberships_of(user):
        announce(membership.workspace_id, SESSION_ENDED)


def _end_sessions(user: User, but: str | None = None) -> None:
    current = Session.objects.filter(expire_date__gt=timezone.now()).exclude(pk=but).iterator()
    theirs = [each.pk for each in current if each.get_decoded().get(SESSION_KEY) == str(user.pk)]
    Session.objects.filter(pk__in=theirs).delete()
    announce_session_ended(user)


def _record(user: User, by: User | None, action: str, summary: str) -> None:
    for membership in memberships_of(user):
        with workspace_scope(membership.workspace_id):
            AuditEntry.objects.create(
                workspace_id=membership.workspace_id, user=by, action=action, summary=summary
            )
