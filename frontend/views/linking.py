"""From the list of brokers to a linked account."""

from urllib.parse import urlsplit
from uuid import UUID

from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect
from django.views.decorators.debug import sensitive_post_parameters, sensitive_variables

from accounts.access import Actor, Permission
from accounts.errors import Conflict, Invalid
from brokers.linked import linking
from brokers.models import BrokerAccount, Link
from brokers.overview import links_of
from brokers.venues.profiles import SLUGS, profile_of
from frontend.forms.linking import ChoiceOfAccountsForm, KeysForm, ModeForm
from frontend.views.pages import back, page, refusals_shown_in, show, submitted

_ATTEMPT = "link_attempt"


@page("GET")
def brokers(request: HttpRequest, actor: Actor) -> HttpResponse:
    links = [(link, linking.choices_of(link)) for link in links_of(actor)]
    return show(request, "linking/brokers", profiles=map(profile_of, SLUGS), links=links)


@sensitive_post_parameters()
@page("GET", "POST", to_change=Permission.BROKERS)
@sensitive_variables()
def ways_to_link(request: HttpRequest, actor: Actor, broker: str) -> HttpResponse:
    profile = linking.profile_named(broker)
    actor.require(Permission.BROKERS)
    initial = {"live": "live" if "live" in request.GET else "demo"}
    form = KeysForm(profile, submitted(request), initial=initial)
    if form.is_valid():
        with refusals_shown_in(form):
            keys = dict(form.cleaned_data)
            live = keys.pop("live")
            return _onward(request, linking.link_by_keys(actor, broker, keys, live=live))
    site = urlsplit(settings.SITE_URL)
    return show(
        request,
        "linking/ways",
        profile=profile,
        form=form,
        mode=ModeForm(initial=initial, auto_id="consent_%s"),
        redirect_uri=linking.redirect_uri(broker),
        # The session, and so the attempt, would not be there when the broker sends them back.
        other_site=site.hostname != urlsplit(f"//{request.get_host()}").hostname and site.geturl(),
    )


@page("POST", to_change=Permission.BROKERS)
def connect(request: HttpRequest, actor: Actor, broker: str) -> HttpResponse:
    with back(request, "broker", broker) as response:
        departure = linking.begin_consent(actor, broker, live=request.POST.get("live") == "live")
        request.session[f"{_ATTEMPT}:{broker}"] = departure.attempt_id.hex
        return HttpResponseRedirect(departure.url)
    return response


@page("GET")
@sensitive_variables()
def callback(request: HttpRequest, actor: Actor, broker: str) -> HttpResponse:
    """It always redirects, so that the code is in no page. A refusal must roll nothing back."""
    attempt = request.session.get(f"{_ATTEMPT}:{broker}")
    try:
        link = linking.finish_consent(actor, broker, attempt and UUID(attempt), request.GET.dict())
    except (Invalid, Conflict) as refusal:
        messages.error(request, f"Nothing was linked. {refusal}")
        return redirect("broker", broker)
    return _onward(request, link)


@page("GET", "POST", to_change=Permission.BROKERS)
def choose(request: HttpRequest, actor: Actor, link_id: UUID) -> HttpResponse:
    link = Link.objects.fetch(actor.workspace_id, link_id)
    actor.require(Permission.BROKERS)
    form = ChoiceOfAccountsForm(submitted(request))
    if form.is_valid():
        with refusals_shown_in(form):
            chosen = linking.choose_accounts(actor, link.id, form.cleaned_data["accounts"])
            return _show_accounts(chosen)
    choices = linking.choices_of(link)
    return show(
        request,
        "linking/choose",
        link=link,
        form=form,
        choices=choices,
        any_left=any(not (each.account and each.account.link_id) for each in choices),
    )


def _onward(request: HttpRequest, link: Link) -> HttpResponse:
    moved = list(link.accounts.order_by("created_at"))
    if moved:
        messages.success(request, f"Re-linked {', '.join(map(str, moved))}.")
    if len(moved) == len(link.offers):
        return _show_accounts(moved)
    return redirect("choose-accounts", link.id)


def _show_accounts(accounts: list[BrokerAccount]) -> HttpResponse:
    return redirect("account", accounts[0].id) if len(accounts) == 1 else redirect("accounts")
