from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from accounts.access import Actor
from backtests.comparison import MAX_COMPARED, compare
from backtests.engine.glossary import described
from frontend.presentation import SIGNED
from frontend.views.pages import page, show


@page("GET")
def side_by_side(request: HttpRequest, actor: Actor) -> HttpResponse:
    ids = list(dict.fromkeys(request.GET.getlist("backtest")))
    if not 2 <= len(ids) <= MAX_COMPARED:
        messages.error(request, f"Tick from 2 to {MAX_COMPARED} finished backtests to compare.")
        return redirect("backtests")
    comparison = compare(actor, ids)
    return show(
        request,
        "backtests/comparison",
        comparison=comparison,
        backtests=comparison.backtests,
        metrics=zip(*(described(each.metrics or {}) for each in comparison.backtests), strict=True),
        signed=SIGNED,
    )
