"""What models have cost. Requests that are under way count at their worst case."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Any
from uuid import UUID

from django.db.models import Count, Q, QuerySet, Sum
from django.utils import timezone

from accounts.plans.succession import Meter
from accounts.tenancy import workspace_scope
from agents.llm.chat_model import OPERATOR_KEY
from agents.llm.models import AgentBudget, ChargeState, ModelCharge
from agents.models import Agent


@dataclass(frozen=True)
class Spend:
    cost: Decimal = Decimal(0)
    input_tokens: int = 0
    output_tokens: int = 0
    requests: int = 0
    # Answered from a recording. They are not among the requests, and add no tokens.
    replayed: int = 0
    # Requests whose price was unknown, so that `cost` leaves them out.
    unpriced: int = 0


@dataclass(frozen=True)
class AgentSpend:
    # Everything outside backtests.
    paper: Spend = Spend()
    backtests: Spend = Spend()


@dataclass(frozen=True)
class AgentMonth:
    agent: Agent
    budget: Decimal | None
    spend: AgentSpend


def month_start() -> datetime:
    return timezone.now().replace(day=1, hour=0, minute=0, second=0, microsecond=0)


def workspace_spend(workspace_id: UUID, since: datetime | None = None) -> Spend:
    return _total(workspace_id, _charges(workspace_id, since))


def operators_model_spend(workspace_id: UUID) -> Spend:
    """This month's."""
    charges = _charges(workspace_id, month_start())
    return _total(workspace_id, charges.filter(model_key=OPERATOR_KEY))


def _carry_in(workspace_id: UUID, dollars: str) -> None:
    if cost := Decimal(dollars):
        ModelCharge.objects.create(
            workspace_id=workspace_id,
            purpose="carried over",
            model_key=OPERATOR_KEY,
            state=ChargeState.SETTLED,
            cost=cost,
        )


OPERATORS_METER = Meter(lambda workspace: str(operators_model_spend(workspace).cost), _carry_in)


def backtest_spend(workspace_id: UUID, backtest_id: UUID) -> Spend:
    return _total(workspace_id, _charges(workspace_id, None).filter(backtest_id=backtest_id))


def agent_spend(workspace_id: UUID, agent_id: UUID, since: datetime | None = None) -> AgentSpend:
    charges = _charges(workspace_id, since).filter(agent_id=agent_id)
    return _by_agent(workspace_id, charges)[agent_id]


def spend_by_agent(
    workspace_id: UUID, since: datetime | None = None
) -> defaultdict[UUID | None, AgentSpend]:
    """Deleted agents are among them. An agent that is not gives zeros."""
    return _by_agent(workspace_id, _charges(workspace_id, since))


def agents_this_month(workspace_id: UUID) -> list[AgentMonth]:
    """Each agent that can use a model, has used one this month, or has a budget."""
    spent = spend_by_agent(workspace_id, month_start())
    with workspace_scope(workspace_id):
        budgets = {b.agent_id: b.monthly_budget for b in AgentBudget.objects.within(workspace_id)}
        listed = ~Q(kind="code") | Q(id__in=[*filter(None, spent), *budgets])
        agents = Agent.objects.within(workspace_id).filter(listed).order_by("name", "id")
        return [AgentMonth(agent, budgets.get(agent.id), spent[agent.id]) for agent in agents]


def _charges(workspace_id: UUID, since: datetime | None) -> QuerySet[ModelCharge]:
    charges = ModelCharge.objects.within(workspace_id)
    return charges.filter(time__gte=since) if since else charges


def _total(workspace_id: UUID, charges: QuerySet[ModelCharge]) -> Spend:
    with workspace_scope(workspace_id):
        return _spend(charges.aggregate(**_SUMS))


def _by_agent(
    workspace_id: UUID, charges: QuerySet[ModelCharge]
) -> defaultdict[UUID | None, AgentSpend]:
    parts: defaultdict[UUID | None, dict[str, Spend]] = defaultdict(dict)
    with workspace_scope(workspace_id):
        for row in charges.values("agent_id", paper=Q(backtest_id=None)).annotate(**_SUMS):
            parts[row["agent_id"]]["paper" if row["paper"] else "backtests"] = _spend(row)
    return defaultdict(AgentSpend, {agent: AgentSpend(**part) for agent, part in parts.items()})


_SUMS = {
    "dollars": Sum("cost"),
    "read": Sum("input_tokens", default=0),
    "written": Sum("output_tokens", default=0),
    "requests": Count("id", filter=~Q(state=ChargeState.REPLAYED)),
    "replayed": Count("id", filter=Q(state=ChargeState.REPLAYED)),
    "unpriced": Count("id", filter=Q(cost=None)),
}


def _spend(sums: dict[str, Any]) -> Spend:
    return Spend(
        cost=sums["dollars"] or Decimal(0),
        input_tokens=sums["read"],
        output_tokens=sums["written"],
        requests=sums["requests"],
        replayed=sums["replayed"],
        unpriced=sums["unpriced"],
    )
