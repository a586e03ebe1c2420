from collections.abc import Collection
from datetime import timedelta
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from accounts import audit
from accounts.access import Actor, Permission
from accounts.errors import Invalid
from accounts.events import announce
from accounts.models import ApiToken, Scope
from accounts.secrets import digest_of, new_secret
from accounts.tenancy import Crossing, across_workspaces, workspace_scope
from accounts.text import checked_name

_LAST_USED_PRECISION = timedelta(minutes=1)


def grantable_scopes(actor: Actor) -> list[Scope]:
    allowed = {permission.scope for permission in Permission if actor.may(permission)}
    return [scope for scope in Scope if scope in allowed]


@transaction.atomic
def create_token(actor: Actor, name: str, scopes: Collection[str]) -> str:
    """Returns the secret, which is not stored."""
    grantable = grantable_scopes(actor)
    if not scopes or not set(scopes) <= set(grantable):
        raise Invalid("scopes", f"Choose one or more of: {', '.join(grantable)}.")
    secret = new_secret("th_")
    token = ApiToken.objects.create(
        workspace_id=actor.workspace_id,
        membership=actor.membership,
        name=checked_name("name", name),
        scopes=[scope.value for scope in grantable if scope in scopes],
        digest=digest_of(secret),
        last_characters=secret[-4:],
    )
    audit.record(actor, "token.create", f"Created the token {token.name}", scopes=token.scopes)
    return secret


@transaction.atomic
def revoke_token(actor: Actor, token_id: UUID) -> None:
    """Members revoke their own tokens, and owners anyone's."""
    token = ApiToken.objects.fetch(actor.workspace_id, token_id)
    if token.membership_id != actor.membership.id:
        actor.require(Permission.MANAGE)
    if token.revoked_at is None:
        token.revoked_at = timezone.now()
        token.save(update_fields=["revoked_at"])
        audit.record(actor, "token.revoke", f"Revoked the token {token.name}")
        announce(actor.workspace_id, "token_revoked")


def actor_for_token(secret: str) -> Actor | None:
    with across_workspaces(Crossing.SECRET_LOOKUP):
        token = (
            ApiToken.objects.select_related("membership__user", "membership__workspace")
            .filter(digest=digest_of(secret), revoked_at=None, membership__user__is_active=True)
            .first()
        )
    if token is None:
        return None
    if token.last_used_at is None or timezone.now() - token.last_used_at > _LAST_USED_PRECISION:
        with workspace_scope(token.workspace_id):
            # A long request holds this row until it ends; others with the token must not wait.
            free = ApiToken.objects.filter(pk=token.pk).select_for_update(skip_locked=True)
            ApiToken.objects.filter(pk__in=list(free.values_list("pk", flat=True))).update(
                last_used_at=timezone.now()
            )
    return Actor(token.membership, frozenset(token.scopes), token_created_at=token.created_at)
