"""What only an account at a real broker has: unlinking, real money and differences."""

from uuid import UUID

from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from accounts.access import Actor, Permission
from agents.models import Agent
from brokers.core.orders import SENT
from brokers.models import BrokerAccount, Difference
from brokers.overview import positions_of
from frontend.forms.linking import DifferenceForm, RealMoneyForm
from frontend.views.pages import back, page, refusals_shown_in, show, submitted
from risk.core.envelope import missing_limits
from risk.limits import wider_envelopes
from risk.linked import actions
from risk.linked.differences import resolve_difference


@page("GET", "POST", to_change=Permission.BROKERS)
def unlink(request: HttpRequest, actor: Actor, account_id: UUID) -> HttpResponse:
    account = BrokerAccount.objects.fetch(actor.workspace_id, account_id)
    actor.require(Permission.BROKERS)
    if request.method == "POST":
        actions.unlink_account(actor, account.id)
    if request.method == "POST" or account.link is None:
        return redirect("account", account.id)
    return show(
        request,
        "linking/unlink",
        account=account,
        positions=positions_of(actor.workspace_id).filter(book__account=account),
        orders=account.orders.filter(status__in=SENT).exclude(action="hold").order_by("created_at"),
        sharing=account.link.accounts.exclude(pk=account.pk),
    )


@page("GET", "POST", to_change=Permission.BROKERS)
def allow_real_money(request: HttpRequest, actor: Actor, account_id: UUID) -> HttpResponse:
    account = BrokerAccount.objects.fetch(actor.workspace_id, account_id)
    actor.require(Permission.BROKERS)
    if not (account.is_live and account.link_id) or account.live_confirmed:
        return redirect("account", account.id)
    form = RealMoneyForm(submitted(request))
    if form.is_valid():
        with refusals_shown_in(form):
            actions.allow_real_money(actor, account.id, **form.cleaned_data)
            return redirect("account", account.id)
    wider = wider_envelopes(actor.workspace_id, account.id).values()
    agents = Agent.objects.within(actor.workspace_id).filter(accounts=account).order_by("name")
    return show(
        request,
        "linking/real_money",
        account=account,
        form=form,
        live_trading=settings.LIVE_TRADING,
        missing=missing_limits(*wider),
        agents=[(agent, missing_limits(agent.envelope, *wider)) for agent in agents],
    )


@page("POST", to_change=Permission.HALT)
def forbid_real_money(request: HttpRequest, actor: Actor, account_id: UUID) -> HttpResponse:
    with back(request, "account", account_id) as response:
        actions.forbid_real_money(actor, account_id)
    return response


@page("GET", "POST", to_change=Permission.HALT)
def difference(request: HttpRequest, actor: Actor, difference_id: UUID) -> HttpResponse:
    found = Difference.objects.fetch(actor.workspace_id, difference_id)
    actor.require(Permission.HALT)
    form, figures = DifferenceForm(submitted(request)), f"{found.ours} {found.theirs}"
    if request.POST.get("figures", figures) != figures:
        form.add_error(None, "The figures have changed since that page was shown. Look again.")
    if form.is_valid():
        with refusals_shown_in(form):
            resolve_difference(actor, found.id, **form.cleaned_data)
            done = f"The books now agree with the broker on {found.symbol}."
            messages.success(request, f"{done} Reset any tripped breaker on its agent's page.")
            return redirect("account", found.account_id)
    return show(
        request,
        "linking/difference",
        difference=found,
        account=found.account,
        form=form,
        figures=figures,
    )
