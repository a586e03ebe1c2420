from decimal import Decimal
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from accounts.access import Actor, Permission
from accounts.errors import Invalid
from agents.models import Agent
from agents.runtime.overview import feeds_in_use
from brokers import books
from brokers.actions import accounts_of, create_paper_account
from brokers.models import BrokerAccount, Position
from frontend.forms.broker_accounts import EntryForm, NumberForm, PaperAccountForm
from frontend.views.pages import back, page, page_of, refusals_shown_in, show, submitted
from market.actions import datasets_of
from risk import manual
from risk.halt_state import halt_covering
from risk.models import Halt


@page("GET")
def overview(request: HttpRequest, actor: Actor) -> HttpResponse:
    rows = page_of(request, accounts_of(actor).prefetch_related("quotes", "books__positions"))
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
    own, feeds = list(found.books.filter(closed=False)), feeds_in_use(actor.workspace_id)
    return show(
        request,
        "trading/account",
        account=found,
        equity=books.account_equity(found),
        unallocated=books.unallocated_cash(found),
        quotes=found.quotes.all(),
        feeds=sorted({status for book in own for status in feeds[book.id]}),
        books=[(book, books.equity_of(book)) for book in own],
        positions=Position.objects.filter(book__account=found).select_related("book"),
        halt=halt_covering(actor.workspace_id, found.id),
        killed=Halt.objects.filter(target=found.id).exists(),
        page=page_of(request, orders.order_by("-created_at"), 25),
    )


@page("GET", "POST")
def new_entry(request: HttpRequest, actor: Actor, account_id: UUID) -> HttpResponse:
    found = BrokerAccount.objects.fetch(actor.workspace_id, account_id)
    actor.require(Permission.TRADE)
    form = EntryForm(list(found.books.filter(closed=False)), submitted(request))
    if form.is_valid():
        with refusals_shown_in(form):
            manual.place_entry(actor, found.id, **form.cleaned_data)
            return redirect("account", found.id)
    return show(request, "trading/new_entry", account=found, form=form)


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
