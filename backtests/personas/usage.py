from decimal import Decimal
from typing import NamedTuple

from django.db.models import Count, Sum

from agents.llm.spending import backtest_spend
from backtests.models import Backtest


class Usage(NamedTuple):
    """Money is in US dollars, and None where the model's price is unknown."""

    decisions: int
    input_tokens: int
    output_tokens: int
    # Recorded replies count at their first price, or a rerun would seem the better strategy.
    model_cost: Decimal | None
    # What this backtest itself sent and paid for.
    requests: int
    spent: Decimal | None
    pnl: float | None
    net_pnl: float | None


def usage_of(backtest: Backtest) -> Usage:
    sums = backtest.decisions.aggregate(
        made=Count("id"),
        read=Sum("input_tokens", default=0),
        written=Sum("output_tokens", default=0),
        dollars=Sum("cost"),
    )
    spend = backtest_spend(backtest.workspace_id, backtest.id)
    known = backtest.persona.priced or not sums["made"]
    cost = (sums["dollars"] or Decimal(0)) if known else None
    pnl = None
    if backtest.metrics:
        pnl = backtest.metrics["final_equity"] - backtest.settings["capital"]
    return Usage(
        decisions=sums["made"],
        input_tokens=sums["read"],
        output_tokens=sums["written"],
        model_cost=cost,
        requests=spend.requests,
        spent=None if spend.unpriced else spend.cost,
        pnl=pnl,
        net_pnl=None if pnl is None or cost is None else pnl - float(cost),
    )
