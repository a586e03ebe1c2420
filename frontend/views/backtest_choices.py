"""What the backtest form beside an agent's editor opens with."""

from typing import Any

from django.http import HttpRequest

from accounts.access import Actor
from agents.checks import checked_terms
from agents.models import Agent
from backtests.models import Backtest
from frontend.forms.backtests import BacktestForm
from market.actions import datasets_of, latest_id_of
from market.models import Dataset


def remember_choices(request: HttpRequest, agent: Agent, form: BacktestForm) -> None:
    typed = {name: form[name].data for name in form.fields if name in request.POST}
    request.session[f"backtest-form-{agent.id}"] = {"over": agent.settings, "typed": typed}


def recall_choices(request: HttpRequest, actor: Actor, agent: Agent) -> dict[str, Any]:
    """What this person last chose here, unless the agent's own settings have changed since."""
    own = BacktestForm.as_typed(checked_terms(agent.settings).to_json())
    last = request.session.get(f"backtest-form-{agent.id}")
    if not last or last["over"] != agent.settings:
        return own | _forked(agent)
    typed: dict[str, Any] = last["typed"]
    kept = {str(each.id) for each in _forked_datasets(agent)}
    chosen = (typed.get("dataset", ""), *typed.get("datasets", []))
    first, *others = (each if each in kept else latest_id_of(actor, each) for each in chosen)
    return own | typed | {"dataset": first, "datasets": others}


def datasets_for(actor: Actor, agent: Agent) -> list[Dataset]:
    """A fork of a result is also offered the versions that ran, though they have been updated."""
    return list(dict.fromkeys([*datasets_of(actor), *_forked_datasets(agent)]))


def chosen_datasets(agent: Agent, form: BacktestForm) -> list[str]:
    """Boxes have no order, and that of the symbols counts, so a fork keeps its origin's."""
    first, others = form.cleaned_data["dataset"], form.cleaned_data["datasets"]
    places = {str(each.id): place for place, each in enumerate(_forked_datasets(agent))}
    return [first, *sorted(others, key=lambda each: places.get(each, len(places)))]


def _origin(agent: Agent) -> Backtest | None:
    origin = agent.lineage[0]["backtest"] if agent.lineage else None
    return Backtest.objects.within(agent.workspace_id).filter(id=origin).first() if origin else None


def _forked_datasets(agent: Agent) -> list[Dataset]:
    return backtest.datasets if (backtest := _origin(agent)) else []


def _forked(agent: Agent) -> dict[str, Any]:
    """So that a fork of a result, run as it opens, gives that result."""
    if (backtest := _origin(agent)) is None:
        return {}
    return {
        "dataset": backtest.dataset_id,
        "datasets": [each.id for each in backtest.datasets[1:]],
        "start": backtest.start,
        "end": backtest.end,
        "sealed": backtest.sealed,
        "limited": bool(backtest.envelope or backtest.goals),
    }
