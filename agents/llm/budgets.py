"""The hard stop: a request's worst case is set aside before it is sent."""

from dataclasses import dataclass
from decimal import Decimal
from uuid import UUID

from django.db.models import Q, Sum

from accounts.plans.quotas import plan_of
from accounts.tenancy import workspace_scope
from agents.llm.chat_model import OPERATOR_KEY, ChatModel
from agents.llm.errors import BudgetExhausted, PriceUnknown
from agents.llm.models import AgentBudget, ChargeState, ModelCharge, ModelPolicy
from agents.llm.operator import allowance
from agents.llm.pricing import dollars
from agents.llm.spending import month_start


@dataclass(frozen=True)
class Payer:
    workspace_id: UUID
    # None for what serves the whole workspace.
    agent_id: UUID | None
    purpose: str
    # Or a cycle's. With it, `cap` is the most that all its requests may cost.
    backtest_id: UUID | None = None
    cap: Decimal | None = None


def workspace_budget(workspace_id: UUID) -> Decimal | None:
    with workspace_scope(workspace_id):
        policy = ModelPolicy.objects.within(workspace_id).first()
    return policy.monthly_budget if policy else None


def agent_budget(workspace_id: UUID, agent_id: UUID) -> Decimal | None:
    with workspace_scope(workspace_id):
        budget = AgentBudget.objects.within(workspace_id).filter(agent=agent_id).first()
    return budget.monthly_budget if budget else None


def locked_policy(workspace_id: UUID) -> ModelPolicy:
    """The lock lasts as long as the caller's transaction."""
    policies = ModelPolicy.objects.select_for_update()
    policy: ModelPolicy = policies.get_or_create(workspace_id=workspace_id)[0]
    return policy


def reserve(payer: Payer, model: ChatModel, worst_case: Decimal | None) -> ModelCharge:
    with workspace_scope(payer.workspace_id):
        for whose, budget, counted in _budgets(payer, model, locked_policy(payer.workspace_id)):
            if worst_case is None:
                setter = "The operator can set it." if model.is_operators else "Set it in Models."
                raise PriceUnknown(
                    f"{whose} cannot be kept, as the price of {model.label} is unknown. {setter}"
                )
            charges = ModelCharge.objects.within(payer.workspace_id)
            this_month = charges.filter(counted, time__gte=month_start())
            spent = this_month.aggregate(total=Sum("cost"))["total"] or Decimal(0)
            if worst_case and spent + worst_case > budget:
                raise BudgetExhausted(
                    f"{whose} of {dollars(budget)} a month does not cover another request: "
                    f"{dollars(spent)} is spent or reserved, and one may cost "
                    f"{dollars(worst_case)}. It starts afresh on the 1st (UTC), or can be raised."
                )
        if payer.cap is not None:
            _require_within_cap(payer, payer.cap, model, worst_case)
        return add_charge(payer, model, ChargeState.RESERVED, worst_case)


def add_charge(payer: Payer, model: ChatModel, state: str, cost: Decimal | None) -> ModelCharge:
    return ModelCharge.objects.create(
        workspace_id=payer.workspace_id,
        agent_id=payer.agent_id,
        backtest_id=payer.backtest_id,
        purpose=payer.purpose,
        model_key=model.key,
        state=state,
        cost=cost,
    )


def settle(
    charge: ModelCharge, input_tokens: int, output_tokens: int, cost: Decimal | None
) -> None:
    charge.state, charge.cost = ChargeState.SETTLED, cost
    charge.input_tokens, charge.output_tokens = input_tokens, output_tokens
    with workspace_scope(charge.workspace_id):
        charge.save()


def release(charge: ModelCharge) -> None:
    with workspace_scope(charge.workspace_id):
        charge.delete()


def _require_within_cap(
    payer: Payer, cap: Decimal, model: ChatModel, worst_case: Decimal | None
) -> None:
    if worst_case is None:
        raise PriceUnknown(
            f"The cost cap cannot be kept, as the price of {model.label} is unknown. "
            "Set its price, or remove the cap."
        )
    charges = ModelCharge.objects.filter(backtest_id=payer.backtest_id)
    spent = charges.aggregate(total=Sum("cost"))["total"] or Decimal(0)
    if worst_case and spent + worst_case > cap:
        raise BudgetExhausted(
            f"The cost cap of {dollars(cap)} does not cover another request: {dollars(spent)} is "
            f"spent, and one may cost {dollars(worst_case)}. Raise it, and resume."
        )


def _budgets(payer: Payer, model: ChatModel, policy: ModelPolicy) -> list[tuple[str, Decimal, Q]]:
    """Each budget that applies, and the charges that count against it."""
    of_agent = agent_budget(payer.workspace_id, payer.agent_id) if payer.agent_id else None
    granted = allowance() if model.is_operators else None
    plan = plan_of(payer.workspace_id)
    planned = plan.model_spend if model.is_operators else None
    budgets = [
        ("The agent's model budget", of_agent, Q(agent_id=payer.agent_id)),
        ("The workspace's model budget", policy.monthly_budget, Q()),
        ("The operator's allowance", granted, Q(model_key=OPERATOR_KEY)),
        (f"The plan {plan}'s model spend", planned, Q(model_key=OPERATOR_KEY)),
    ]
    return [(whose, budget, counted) for whose, budget, counted in budgets if budget is not None]
