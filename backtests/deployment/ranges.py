"""Whether a run's results are still what its backtest could have given by chance."""

import logging
from functools import lru_cache
from typing import Any
from uuid import UUID

import numpy as np
from django.db import transaction

from accounts import audit
from accounts.access import Actor, Permission
from accounts.locks import trading_lock
from accounts.models import Membership, Role
from accounts.notifications import notify
from accounts.tenancy import Crossing, across_workspaces, workspace_scope
from agents.actions import update_agent
from agents.models import Agent, Run
from agents.runtime.placement import interval_of
from backtests.deployment.bars import began_at
from backtests.deployment.models import DriftRule
from backtests.engine.feed import Feed
from backtests.engine.glossary import percent
from backtests.engine.metrics import Floats
from backtests.engine.validation.bootstrap import Ranges, bootstrap, deepest_fall
from backtests.models import Backtest, BacktestStatus
from backtests.results import stored_equity
from backtests.validation.attempts import substance_of
from market.core.times import MICROSECONDS_PER_DAY
from market.importing.symbols import letters_of
from risk.models import DailyEquity

logger = logging.getLogger(__name__)

LEAST_DAYS = 5
LEAST_BACKTEST_DAYS = 30
# Wider than a report's, since a run is looked at again every day.
TAIL = 1


def range_of(run: Run) -> dict[str, Any]:
    """`side` is worse, better or within, or empty while `why_not` says why it cannot be told."""
    if run.ended_at:
        return _untold("Only a run that goes on is watched.")
    if (backtest := _backtest_of(run)) is None:
        return _untold(
            "It has no finished backtest with these parameters, symbols, interval and sizing."
        )
    if (known := _daily_returns(backtest)) is None:
        return _untold(f"Its backtest has fewer than {LEAST_BACKTEST_DAYS} days.")
    first, days = began_at(run).date(), DailyEquity.objects.filter(book=run.book_id).order_by("day")
    before = days.filter(day__lt=first).last()
    own = list(days.filter(day__gte=first).values_list("day", "equity"))
    # A feed is marked on days without bars too.
    periods = round(((own[-1][0] - first).days + 1) * known[1]) if own else 0
    if periods < LEAST_DAYS or (opening := before.equity if before else run.book.capital) <= 0:
        return _untold(f"It takes {LEAST_DAYS} trading days to tell.")
    growth = np.array([float(equity / opening) for _, equity in own])
    gain, fall = growth.item(-1) - 1, deepest_fall(growth).item()
    ranges = _ranges(backtest, periods)
    is_worse = gain < ranges["total_return"]["low"] or fall > ranges["max_drawdown"]["high"] + 1e-9
    is_better = gain > ranges["total_return"]["high"]
    return {
        "side": "worse" if is_worse else "better" if is_better else "within",
        "why_not": "",
        "backtest": backtest.id,
        "days": periods,
        "total_return": {"actual": gain, **ranges["total_return"]},
        "max_drawdown": {"actual": fall, **ranges["max_drawdown"]},
    }


def watch() -> None:
    with across_workspaces(Crossing.SCHEDULER):
        live = Run.objects.filter(ended_at=None, listens=False).exclude(drift_alerts__side="worse")
        runs = list(live.values_list("workspace_id", "id"))
    for workspace_id, run_id in runs:
        try:
            with workspace_scope(workspace_id):
                run = Run.objects.filter(pk=run_id).first()
                found = range_of(run) if run else {}
            if run and found["side"] in ("worse", "better"):
                _alert(run, found)
        except Exception:
            logger.exception("Could not compare run %s with its backtest", run_id)


@transaction.atomic
def set_drift_rule(actor: Actor, agent_id: UUID, *, drops: bool) -> None:
    agent = Agent.objects.select_for_update(no_key=True).fetch(actor.workspace_id, agent_id)
    actor.require(Permission.TRADE)
    DriftRule.objects.filter(agent=agent).delete()
    if drops:
        DriftRule.objects.create(workspace_id=actor.workspace_id, agent=agent, set_by=actor.user)
    summary = f"Drift {'now drops' if drops else 'no longer drops'} {agent.name} to approval"
    audit.record(actor, "drift_rule.set", summary, id=str(agent.id))


def _alert(run: Run, found: dict[str, Any]) -> None:
    gain, fall = found["total_return"], found["max_drawdown"]
    body = (
        f"Over {found['days']:,} trading days it returned {percent(gain['actual'])}, with a "
        f"drawdown of {percent(fall['actual'])}. Its backtest gives {percent(gain['low'])} to "
        f"{percent(gain['high'])}, and a drawdown of up to {percent(fall['high'])}."
    )
    own = {"workspace_id": run.workspace_id, "side": found["side"]}
    with trading_lock(run.workspace_id):
        agent = Agent.objects.filter(pk=run.agent_id).first()
        if agent is None or not run.drift_alerts.get_or_create(**own)[1]:
            return
        rule = DriftRule.objects.filter(agent=agent).first()
        if rule and found["side"] == "worse" and agent.autonomy == "full_auto":
            update_agent(_keeper_of(rule), agent.id, trading={"autonomy": "approval"})
            body += " Its orders now need approval."
        title = f"{agent.name} is doing {found['side']} than its backtest can explain"
        notify(run.workspace_id, "drift", title, body, f"/runs/{run.id}/drift")


def _keeper_of(rule: DriftRule) -> Actor:
    """The rule must hold after whoever set it has left."""
    members = Membership.objects.within(rule.workspace_id).filter(role__in=Permission.TRADE.roles)
    setter = members.filter(user__in=[rule.set_by_id]).first()
    return Actor(setter or members.filter(role=Role.OWNER)[0])


def _untold(why_not: str) -> dict[str, Any]:
    return {"side": "", "why_not": why_not}


def _backtest_of(run: Run) -> Backtest | None:
    """The latest that is like it."""
    wanted = substance_of(run.version, run.context["params"], run.library)
    done = Backtest.objects.filter(version__agent=run.agent_id, status=BacktestStatus.DONE)
    recent = done.select_related("version", "library", "dataset").order_by("-created_at")[:50]
    same = (b for b in recent if substance_of(b.version, b.params, b.library) == wanted)
    return next((each for each in same if _has_same_risk(each, run)), None)


def _has_same_risk(backtest: Backtest, run: Run) -> bool:
    own, running = backtest.settings, run.settings | {"capital": run.context["initial_capital"]}
    # A quantity that the signal names is another share of another capital.
    scale = "size" if running["sizing"] == "percent" else "capital"
    tested = {letters_of(each.symbol) for each in backtest.datasets}
    return (
        (own["sizing"], own[scale]) == (running["sizing"], running[scale])
        and tested == {*map(letters_of, run.context["symbols"])}
        and backtest.dataset.interval == interval_of(run)
        # Made-up prices say nothing about current ones.
        and not (run.book.account.feed and backtest.synthetic)
    )


@lru_cache(maxsize=1_000)
def _daily_returns(backtest: Backtest) -> tuple[Floats, float] | None:
    """Also the share of calendar days that have bars. A finished backtest never changes."""
    equity = np.maximum(stored_equity(backtest), 0)
    days = Feed(backtest.load_series()).times[: len(equity)] // MICROSECONDS_PER_DAY
    closes = np.append(backtest.settings["capital"], equity[np.diff(days, append=days[-1] + 1) > 0])
    if len(closes) <= LEAST_BACKTEST_DAYS:
        return None
    return closes[1:] / closes[:-1] - 1, (len(closes) - 1) / int(days[-1] - days[0] + 1)


@lru_cache(maxsize=5_000)
def _ranges(backtest: Backtest, periods: int) -> Ranges:
    known = _daily_returns(backtest)
    assert known is not None
    return bootstrap(known[0], periods, tail=TAIL)
