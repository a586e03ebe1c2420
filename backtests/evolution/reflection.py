"""Findings, each with the decisions that show it."""

from typing import Any

from accounts.tenancy import workspace_scope
from agents.memories.sweep import catch_up_agent
from backtests.evolution import experience
from backtests.evolution.adviser import MOST_ITEMS, Adviser, tidy
from backtests.evolution.lessons import loose_findings
from backtests.evolution.models import Cycle

ERROR, OPPORTUNITY = "error", "missed_opportunity"
_MOST_LESSONS = 30
_MOST_NOTES = 100
_MOST_CITED = 20

Findings = list[dict[str, Any]]


def reflect_on_policy(cycle: Cycle, adviser: Adviser) -> tuple[Findings, Findings]:
    """Also gives the contradictions of lessons."""
    agent, start, end = cycle.agent, cycle.seen_from, cycle.seen_to
    catch_up_agent(agent.workspace_id, agent.id)
    with workspace_scope(cycle.workspace_id):
        decisions = experience.remembered(agent, cycle.backtest_id or agent.id, start, end)
        active = agent.lessons.filter(retirement__isnull=True).order_by("-created_at")[
            :_MOST_LESSONS
        ]
        lessons = {f"L{number}": each for number, each in enumerate(active, 1)}
        earlier = [each["text"] for each in loose_findings(cycle)[:_MOST_LESSONS]]
        days = agent.daily_notes.filter(day__range=(start.date(), end.date())).order_by("day")
        notes = [t for day in days for t in (*day.observations, *day.errors, *day.opportunities)]
    if not decisions:
        return [], []
    known = {name: each.text for name, each in lessons.items()}
    known |= {f"F{number}": text for number, text in enumerate(earlier, 1)}
    reply = adviser.reflect(
        experience.in_words(decisions, end),
        known,
        [] if cycle.backtest_id else notes[-_MOST_NOTES:],
    )

    def grounded(claim: Any, **more: str) -> Findings:
        text, cited = tidy(claim.text), experience.cited(claim.decisions, decisions)
        return [{**more, "text": text, "decisions": cited[:_MOST_CITED]}] if text and cited else []

    findings: Findings = []
    for kind, claims in ((ERROR, reply.errors), (OPPORTUNITY, reply.missed_opportunities)):
        for claim in claims[:MOST_ITEMS]:
            findings += grounded(claim, kind=kind, repeats=known.get(claim.repeats or "", ""))
    contradictions = [
        each
        for claim in reply.contradicted_lessons[:MOST_ITEMS]
        if claim.lesson in lessons
        for each in grounded(claim, lesson=str(lessons[claim.lesson].id))
    ]
    return findings, contradictions


def reflect_on_trades(cycle: Cycle) -> Findings:
    """For code, by rule."""
    with workspace_scope(cycle.workspace_id):
        every = experience.trades_of(cycle.agent, cycle.backtest_id)
        trades = list(every.filter(exit_time__range=(cycle.seen_from, cycle.seen_to)))
    lost = [each for each in trades if each.pnl < 0]
    patterns = {
        "Most trades lost money.": lost,
        "Most trades were stopped out.": [t for t in lost if t.exit_reason == "stop_loss"],
        "Fees took most trades' gains.": [t for t in lost if t.pnl + t.fees > 0],
    }
    return [
        {"kind": ERROR, "text": text, "decisions": [_entry(each) for each in shown[-_MOST_CITED:]]}
        for text, shown in patterns.items()
        if len(shown) > max(1, len(trades) / 2)
    ]


def _entry(trade: Any) -> dict[str, str]:
    action = "buy" if trade.side == "long" else "short"
    moment = trade.entry_time.isoformat()
    return {"key": f"trade-{trade.pk}", "time": moment, "symbol": trade.symbol, "action": action}
