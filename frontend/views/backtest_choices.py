"""What the backtest form beside an agent's editor opens with."""

from typing import Any

from django.http import HttpRequest

from accounts.access import Actor
from agents.checks import checked_terms
from agents.models import Agent
from backtests.models import Backtest
from frontend.forms.backtests import BacktestForm
from market.actions import latest_id_of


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
    latest = {
        "dataset": latest_id_of(actor, typed.get("dataset", "")),
        "datasets": [latest_id_of(actor, each) for each in typed.get("datasets", [])],
    }
    return own | typed | latest


def _forked(agent: Agent) -> dict[str, Any]:
    """So that a fork of a result, run as it opens, gives that result."""
    origin = agent.lineage[0]["backtest"] if agent.lineage else None
    backtest = origin and Backtest.objects.within(agent.workspace_id).filter(id=origin).first()
    if not backtest:
        return {}
    return {
        "dataset": backtest.dataset_id,
        "datasets": [each.id for each in backtest.datasets[1:]],
        "start": backtest.start,
        "end": backtest.end,
        "sealed": backtest.sealed,
        "limited": bool(backtest.envelope or backtest.goals),
    }
