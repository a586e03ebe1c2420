from decimal import Decimal
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.db.models import Exists, OuterRef
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from accounts.access import Actor, Permission
from accounts.errors import Invalid
from agents.models import Agent
from agents.runtime.overview import feeds_in_use
from brokers import books
from brokers.actions import accounts_of, create_paper_account
from brokers.models import BrokerAccount, Difference, Order
from brokers.overview import happenings_on, positions_of
from brokers.venues.profiles import profile_of
from frontend.forms.broker_accounts import AmendForm, EntryForm, NumberForm, PaperAccountForm
from frontend.views.pages import back, page, page_of, refusals_shown_in, show, submitted
from market.actions import datasets_of
from risk import manual
from risk.halt_state import halt_covering
from risk.linked.checks import why_closed_to_orders, why_unsound
from risk.models import Halt

_LATEST_HAPPENINGS = 25


@page("GET")
def overview(request: HttpRequest, actor: Actor) -> HttpResponse:
    disputed = Exists(Difference.objects.filter(account=OuterRef("pk"), confirmed=True))
    found = accounts_of(actor).annotate(has_difference=disputed)
    rows = page_of(request, found.prefetch_related("quotes", "books__positions"))
    accounts = [(account, books.account_equity(account)) for account in rows]
    return show(request, "trading/accounts", page=rows, accounts=accounts)


@page("GET", "POST")
def new(request: HttpRequest, actor: Actor) -> HttpResponse:
    actor.require(Permission.TRADE)
    form = PaperAccountForm(datasets_of(actor), submitted(request))
    if form.is_valid():
        with refusals_shown_in(form):
            account = create_paper_account(actor, **form.arguments)
            if agent_id := request.GET.get("agent"):
                return redirect("mandate", Agent.objects.fetch(actor.workspace_id, agent_id).id)
            if request.GET.get("then") == "persona":
                return redirect(
                    reverse("new-persona", query={"symbols": request.GET.get("symbols", "")})
                )
            return redirect("account", account.id)
    return show(request, "trading/new_account", form=form)


@page("GET")
def account(request: HttpRequest, actor: Actor, account_id: UUID) -> HttpResponse:
    found = BrokerAccount.objects.fetch(actor.workspace_id, account_id)
    orders = found.orders.exclude(action="hold").select_related("book").prefetch_related("fills")
    own = list(found.books.filter(closed=False).order_by("is_external", "created_at"))
    feeds = feeds_in_use(actor.workspace_id)
    return show(
        request,
        "trading/account",
        account=found,
        equity=books.account_equity(found),
        unallocated=books.unallocated_cash(found),
        quotes=found.quotes.all(),
        feeds=sorted({status for book in own for status in feeds[book.id]}),
        books=[(book, books.equity_of(book)) for book in own],
        has_agents=any(not book.is_external for book in own),
        positions=positions_of(actor.workspace_id).filter(book__account=found),
        halt=halt_covering(actor.workspace_id, found.id),
        killed=Halt.objects.filter(target=found.id).exists(),
        page=page_of(request, orders.order_by("-created_at"), 25),
        **({} if found.is_paper else _at_the_broker(found)),
    )


def _at_the_broker(account: BrokerAccount) -> dict[str, Any]:
    return {
        "profile": profile_of(account.broker),
        "obstacle": (why_closed_to_orders(account) or why_unsound(account)).partition(": ")[2],
        "differences": account.differences.select_related("book").order_by("since", "symbol"),
        "happenings": happenings_on(account).reverse()[:_LATEST_HAPPENINGS],
        "listings": account.listings.order_by("symbol"),
    }


@page("GET", "POST")
def new_entry(request: HttpRequest, actor: Actor, account_id: UUID) -> HttpResponse:
    found = BrokerAccount.objects.fetch(actor.workspace_id, account_id)
    actor.require(Permission.TRADE)
    of_agents = found.books.filter(
        closed=False, agent_id__in=Agent.objects.within(actor.workspace_id)
    )
    form = EntryForm(list(of_agents), submitted(request))
    if form.is_valid():
        with refusals_shown_in(form):
            manual.place_entry(actor, found.id, **form.cleaned_data)
            return redirect("account", found.id)
    return show(request, "trading/new_entry", account=found, form=form)


@page("GET", "POST")
def amend_order(request: HttpRequest, actor: Actor, order_id: UUID) -> HttpResponse:
    order = Order.objects.fetch(actor.workspace_id, order_id)
    actor.require(Permission.TRADE)
    if not order.can_be_amended:
        messages.error(request, "That order no longer rests unfilled, so it cannot be amended.")
        return redirect("account", order.account_id)
    form = AmendForm(order, submitted(request))
    if form.is_valid():
        with refusals_shown_in(form):
            if form.has_changed():
                manual.amend_order(actor, order.id, **form.cleaned_data)
            return redirect("account", order.account_id)
    return show(request, "trading/amend", order=order, account=order.account, form=form)


@page("POST", to_change=Permission.HALT)
def close_position(request: HttpRequest, actor: Actor, position_id: UUID) -> HttpResponse:
    with back(request, "accounts") as response:
        manual.close_position(actor, position_id, _number(request))
    return response


@page("POST", to_change=Permission.HALT)
def move_stop(request: HttpRequest, actor: Actor, position_id: UUID) -> HttpResponse:
    with back(request, "accounts") as response:
        manual.move_stop(actor, position_id, _number(request) or Decimal(0))
    return response


@page("POST", to_change=Permission.HALT)
def cancel_order(request: HttpRequest, actor: Actor, order_id: UUID) -> HttpResponse:
    with back(request, "accounts") as response:
        manual.cancel_order(actor, order_id)
    return response


@page("POST", to_change=Permission.HALT)
def resolve_order(request: HttpRequest, actor: Actor, order_id: UUID) -> HttpResponse:
    with back(request, "accounts") as response:
        manual.resolve_order(actor, order_id)
    return response


def _number(request: HttpRequest) -> Decimal | None:
    form = NumberForm(request.POST)
    if not form.is_valid():
        raise Invalid("number", "Enter a number.")
    number: Decimal | None = form.cleaned_data["number"]
    return number
