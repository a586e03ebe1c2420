from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from accounts.access import Actor, Permission
from accounts.errors import Conflict, NotFound
from agents.models import Run
from backtests.engine.glossary import described
from backtests.executors.actions import prepare_trial
from brokers.core.orders import OPEN
from frontend.forms.executors import BookForm, ExecutorForm, ExecutorTrialForm
from frontend.views.pages import back, page, page_of, refusals_shown_in, show, submitted
from market.actions import datasets_of
from risk.core.executors.kinds import KINDS
from risk.executors import actions, records
from risk.executors.models import ExecutorStatus

_HEADLINES = ("total_return", "buy_and_hold_return", "max_drawdown", "trade_count", "fees")
_MOST_TRADES = 200


@page("GET")
def overview(request: HttpRequest, actor: Actor) -> HttpResponse:
    return show(request, "executors/overview", page=page_of(request, actions.executors_of(actor)))


@page("GET")
def executor(request: HttpRequest, actor: Actor, executor_id: UUID) -> HttpResponse:
    found = actions.fetch_executor(actor, executor_id)
    working = records.orders_of(found).filter(status__in=OPEN)
    return show(
        request,
        "executors/executor",
        executor=found,
        held=found.book.positions.filter(symbol=found.symbol).first() if found.holds else None,
        orders=working.exclude(action="hold").order_by("-price"),
        page=page_of(request, records.fills_of(found).reverse()),
    )


@page("POST", to_change=Permission.HALT)
def stop(request: HttpRequest, actor: Actor, executor_id: UUID) -> HttpResponse:
    with back(request, "executor", executor_id) as response:
        actions.stop_executor(actor, executor_id, close="close" in request.POST)
    return response


@page("GET", "POST")
def new(request: HttpRequest, actor: Actor) -> HttpResponse:
    """One config, to backtest, to put to the gate, or to start."""
    actor.require(Permission.TRADE)
    if (kind := request.GET.get("kind", "grid")) not in KINDS:
        raise NotFound(f"The kinds of executor are {', '.join(KINDS)}.")
    data, deed = submitted(request), request.POST.get("deed")
    runs = Run.objects.within(actor.workspace_id).filter(ended_at=None).order_by("created_at")
    books = [run.book for run in runs.select_related("book__account")]
    form = ExecutorForm(kind, data)
    where, trial = BookForm(books, data), ExecutorTrialForm(datasets_of(actor), data)
    used, unused = (trial, where) if deed == "backtest" else (where, trial)
    unused.errors.clear()
    outcome: dict[str, Any] = {}
    if all([form.is_valid(), used.is_valid()]):
        with refusals_shown_in(form, used):
            if deed == "backtest":
                outcome = _played(prepare_trial(actor, kind, form.config, **trial.choices).run())
            else:
                plan = (actor, UUID(where.cleaned_data["book"]), kind, form.config)
                if deed == "start":
                    return redirect("executor", _started(*plan))
                outcome = {"foresight": actions.foresee_executor(*plan)}
    about = {"kind": kind, "kinds": KINDS.items(), "summary": KINDS[kind].config.__doc__}
    forms = {"form": form, "where": where, "trial": trial}
    return show(request, "executors/new", books=books, **about, **forms, **outcome)


def _started(actor: Actor, book_id: UUID, kind: str, config: dict[str, Any]) -> UUID:
    executor = actions.create_executor(actor, book_id, kind, config)
    if executor.status == ExecutorStatus.REFUSED:
        raise Conflict(f"The gate did not clear it: {executor.reason}.")
    return executor.id


def _played(result: dict[str, Any]) -> dict[str, Any]:
    times, equity = zip(*result["equity"], strict=True)
    return {
        "result": result,
        "headlines": [each for each in described(result["metrics"]) if each.name in _HEADLINES],
        "trades": result["trades"][-_MOST_TRADES:],
        "chart": {
            "title": "Equity",
            "ends": [times[0][:10], times[-1][:10]],
            "panes": [[["equity", equity]]],
        },
    }
