from uuid import UUID

from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from accounts.access import Actor, Permission
from accounts.actions.tokens import create_token, grantable_scopes, revoke_token
from accounts.models import ApiToken
from frontend.forms.workspace import TokenForm
from frontend.views.pages import page, refusals_shown_in, show, submitted


@page("GET", "POST", to_change=Permission.READ)
def tokens(request: HttpRequest, actor: Actor) -> HttpResponse:
    form, secret = TokenForm(grantable_scopes(actor), submitted(request)), None
    if form.is_valid():
        with refusals_shown_in(form):
            secret = create_token(actor, **form.cleaned_data)
            form = TokenForm(grantable_scopes(actor))
    active = ApiToken.objects.within(actor.workspace_id).filter(revoked_at=None)
    if not actor.may(Permission.MANAGE):
        active = active.filter(membership=actor.membership)
    return show(
        request,
        "workspace/tokens",
        form=form,
        secret=secret,
        site_url=settings.SITE_URL,
        tokens=active.select_related("membership__user").order_by("-created_at"),
    )


@page("POST", to_change=Permission.READ)
def revoke(request: HttpRequest, actor: Actor, token_id: UUID) -> HttpResponse:
    revoke_token(actor, token_id)
    messages.success(request, "Revoked the token.")
    return redirect("tokens")
