"""The backtest or the decisions that a promoted cycle reflected on are kept whole."""

from datetime import datetime

from django.db.models import QuerySet

from accounts.retention import EXPIRED, Rule, rules
from agents.llm.models import RecordedReply
from agents.personas.models import Insight
from backtests.evolution.models import Cycle, Promotion
from backtests.models import UNFINISHED, Backtest, BacktestDetail
from backtests.personas.models import BacktestDecision


def _backtests(before: datetime) -> QuerySet:
    cited = Cycle.objects.filter(promotion__isnull=False, backtest_id__isnull=False)
    old = Backtest.objects.filter(finished_at__lt=before)
    return old.exclude(pk__in=cited.values("backtest_id"))


def _outputs(before: datetime) -> QuerySet:
    old = BacktestDetail.objects.filter(backtest__in=_backtests(before))
    return old.exclude(output__in=["", EXPIRED])


def _states(before: datetime) -> QuerySet:
    return BacktestDetail.objects.filter(backtest__in=_backtests(before)).exclude(snapshots=[])


def _tested_contexts(before: datetime) -> QuerySet:
    old = BacktestDecision.objects.filter(backtest__in=_backtests(before))
    return old.exclude(context__in=["", EXPIRED])


def _traded_contexts(before: datetime) -> QuerySet:
    old = Insight.objects.filter(created_at__lt=before).exclude(context__in=["", EXPIRED])
    return old.exclude(version__in=Promotion.objects.values("cycle__version"))


def _replies(before: datetime) -> QuerySet:
    """A cycle that is resumed or rescued asks again for those of its last fold."""
    busy = Cycle.objects.filter(status__in=UNFINISHED).values("workspace")
    return RecordedReply.objects.filter(stored_at__lt=before).exclude(workspace__in=busy)


rules += [
    Rule("logs", _outputs, {"output": EXPIRED}),
    Rule("snapshots", _states, {"snapshots": [], "snapshots_expired": True}),
    Rule("snapshots", _tested_contexts, {"context": EXPIRED}),
    Rule("snapshots", _traded_contexts, {"context": EXPIRED}),
    Rule("snapshots", _replies),
]
