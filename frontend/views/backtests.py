from collections.abc import Callable
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect

from accounts.access import Actor
from accounts.errors import Conflict, Invalid
from backtests.actions import backtests_of, cancel_backtest, delete_backtest, repeat_backtest
from backtests.charting import stored_chart
from backtests.models import Backtest, BacktestDetail, BacktestStatus
from backtests.results import (
    Rows,
    distribution_rows,
    done_backtest,
    month_rows,
    stored_breakdown,
    trade_rows,
)
from backtests.results_api import ChartQuerySerializer
from frontend.presentation import TRADE_COLUMNS, result_context, settings_in_words
from frontend.spreadsheets import csv_download
from frontend.views.pages import page, page_of, show
from frontend.views.persona_backtests import persona_context

_TRADES_PER_PAGE = 25


@page("GET")
def history(request: HttpRequest, actor: Actor) -> HttpResponse:
    return show(request, "backtests/history", page=page_of(request, backtests_of(actor)))


@page("GET")
def result(request: HttpRequest, actor: Actor, backtest_id: UUID) -> HttpResponse:
    backtest = backtests_of(actor).fetch(actor.workspace_id, backtest_id)  # type: ignore[attr-defined]
    context = {
        "backtest": backtest,
        "detail": BacktestDetail.objects.filter(backtest=backtest)
        .defer("equity", "outline")
        .first(),
        "settings": settings_in_words(backtest.settings),
        "symbols": [each.symbol for each in backtest.datasets],
        "shown_symbol": _shown_symbol(request, backtest),
    }
    if backtest.is_persona:
        context |= persona_context(request, backtest)
    if backtest.status == BacktestStatus.DONE:
        context |= result_context(backtest.metrics, stored_breakdown(backtest))
        context |= _trade_table(request, backtest)
    return show(request, "backtests/result", **context)


@page("GET")
def chart(request: HttpRequest, actor: Actor, backtest_id: UUID) -> HttpResponse:
    backtest, query = done_backtest(actor, backtest_id), ChartQuerySerializer(data=request.GET)
    if not query.is_valid():
        return JsonResponse(query.errors, status=400)
    try:
        return JsonResponse(stored_chart(backtest, **query.validated_data))
    except Invalid as refusal:
        return JsonResponse({refusal.field: [str(refusal)]}, status=400)


@page("GET")
def export_trades(request: HttpRequest, actor: Actor, backtest_id: UUID) -> HttpResponse:
    return _export(done_backtest(actor, backtest_id), "trades", trade_rows)


@page("GET")
def export_months(request: HttpRequest, actor: Actor, backtest_id: UUID) -> HttpResponse:
    return _export(done_backtest(actor, backtest_id), "months", month_rows)


@page("GET")
def export_distribution(request: HttpRequest, actor: Actor, backtest_id: UUID) -> HttpResponse:
    return _export(done_backtest(actor, backtest_id), "distribution", distribution_rows)


@page("POST")
def cancel(request: HttpRequest, actor: Actor, backtest_id: UUID) -> HttpResponse:
    try:
        cancel_backtest(actor, backtest_id)
    except Conflict as conflict:
        messages.info(request, str(conflict))
    return redirect("backtest", backtest_id)


@page("POST")
def repeat(request: HttpRequest, actor: Actor, backtest_id: UUID) -> HttpResponse:
    return redirect("backtest", repeat_backtest(actor, backtest_id).id)


@page("POST")
def delete(request: HttpRequest, actor: Actor, backtest_id: UUID) -> HttpResponse:
    delete_backtest(actor, backtest_id)
    messages.success(request, "Deleted the backtest.")
    return redirect("backtests")


def _export(backtest: Backtest, table: str, rows: Callable[[Backtest], Rows]) -> HttpResponse:
    label = "synthetic" if backtest.synthetic else ""
    if backtest.is_persona:
        label += f" {backtest.persona.hindsight}" + " stopped" * bool(backtest.persona.stopped_at)
    name = f"{backtest.version.agent.name} {backtest.dataset.symbol} {label} {table}"
    return csv_download(name, rows(backtest))


def _shown_symbol(request: HttpRequest, backtest: Backtest) -> str:
    symbols, chosen = [each.symbol for each in backtest.datasets], request.GET.get("symbol")
    return chosen if chosen and chosen in symbols else symbols[0]


def _trade_table(request: HttpRequest, backtest: Backtest) -> dict[str, Any]:
    sort = request.GET.get("sort", "")
    if sort.removeprefix("-") not in (name for name, _, _ in TRADE_COLUMNS):
        sort = "number"
    trades = page_of(request, backtest.trades.order_by(sort, "number"), _TRADES_PER_PAGE)
    return {
        "columns": TRADE_COLUMNS,
        "sort": sort,
        "page": trades,
        "intraday": not backtest.dataset.interval.endswith(("d", "w", "mo")),
    }
