from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from accounts.access import Actor, Permission
from frontend.forms.screening import IndexUploadForm, ScreenForm
from frontend.views.pages import page, page_of, refusals_shown_in, show, submitted
from market.importing.errors import counted
from market.screening import actions
from market.screening.criteria import OUTCOMES, Criteria
from market.screening.models import Screen, Universe


@page("GET")
def history(request: HttpRequest, actor: Actor) -> HttpResponse:
    return show(request, "screening/history", page=page_of(request, actions.screens_of(actor)))


@page("GET", "POST")
def new(request: HttpRequest, actor: Actor) -> HttpResponse:
    actor.require(Permission.TRADE)
    like = request.GET.get("like") if request.method != "POST" else None
    form = ScreenForm(actor, submitted(request), _choices_of(actor, like) if like else {})
    if form.is_valid():
        with refusals_shown_in(form):
            return redirect("screen", actions.start_screen(actor, **form.cleaned_data).id)
    return show(request, "screening/new", form=form)


@page("GET")
def result(request: HttpRequest, actor: Actor, screen_id: UUID) -> HttpResponse:
    screen = Screen.objects.fetch(actor.workspace_id, screen_id)
    return show(
        request,
        "screening/result",
        screen=screen,
        criteria=Criteria(**screen.criteria).in_words(),
        **{name: [row for row in screen.rows if row["outcome"] == name] for name in OUTCOMES},
    )


@page("POST")
def delete(request: HttpRequest, actor: Actor, screen_id: UUID) -> HttpResponse:
    actions.delete_screen(actor, screen_id)
    messages.success(request, "Deleted the screen.")
    return redirect("screening")


@page("GET", "POST")
def indexes(request: HttpRequest, actor: Actor) -> HttpResponse:
    form = IndexUploadForm(submitted(request), request.FILES or None)
    if form.is_valid():
        with refusals_shown_in(form):
            index = actions.upload_index(actor, **form.cleaned_data)
            messages.success(request, f"Read {counted(index.symbol_count, 'symbol')}.")
            return redirect("indexes")
    listed = page_of(request, actions.indexes_of(actor))
    return show(request, "screening/indexes", form=form, page=listed)


@page("POST")
def delete_index(request: HttpRequest, actor: Actor, index_id: UUID) -> HttpResponse:
    actions.delete_index(actor, index_id)
    messages.success(request, "Deleted the index.")
    return redirect("indexes")


def _choices_of(actor: Actor, screen_id: str) -> dict[str, Any]:
    screen = Screen.objects.fetch(actor.workspace_id, screen_id)
    same_name = actions.indexes_of(actor).filter(name=screen.title)
    return {
        **screen.criteria,
        "universe": screen.universe,
        "as_of": screen.as_of,
        "symbols": ", ".join(screen.symbols) if screen.universe == Universe.LIST else "",
        "index": same_name.values_list("id", flat=True).last(),
    }
