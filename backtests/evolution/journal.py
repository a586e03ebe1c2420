"""The optional daily journal."""

from datetime import UTC, date, datetime, time, timedelta
from uuid import UUID

from django.db.models.functions import TruncDate
from django.utils import timezone

from accounts.events import announce
from accounts.tenancy import workspace_scope
from agents.llm.budgets import Payer
from agents.llm.catalogue import model_for
from agents.llm.errors import ModelError
from agents.memories.sweep import catch_up_agent
from agents.models import Agent
from backtests.evolution import experience
from backtests.evolution.adviser import MOST_ITEMS, Adviser, tidy
from backtests.evolution.models import Evolution

# A fast replay passes days quicker than they are worth paying for.
PAUSE = timedelta(minutes=10)
_AFTER_TROUBLE = timedelta(hours=1)


def day_due(agent: Agent) -> date | None:
    """The latest day of decisions that is over by its account's clock, if it has no entry."""
    decisions = experience.decisions_of(agent).order_by("-time")
    if (latest := decisions.select_related("book__account").first()) is None:
        return None
    today = datetime.combine(latest.book.account.clock.date(), time.min, UTC)
    days = decisions.filter(time__lt=today).annotate(day=TruncDate("time", tzinfo=UTC))
    day: date | None = days.values_list("day", flat=True).first()
    return None if day is None or agent.daily_notes.filter(day=day).exists() else day


def write_journal(workspace_id: UUID, agent_id: UUID) -> None:
    catch_up_agent(workspace_id, agent_id)
    with workspace_scope(workspace_id):
        row = Evolution.objects.filter(agent=agent_id, choices__journal=True)
        if (evolution := row.first()) is None or (day := day_due(evolution.agent)) is None:
            return
        agent, (start, end) = (
            evolution.agent,
            (datetime.combine(day, clock, UTC) for clock in (time.min, time.max)),
        )
        decisions = experience.in_words(experience.remembered(agent, agent.id, start, end), end)
    try:
        if (model := model_for(workspace_id, agent.persona["model"])) is None:
            raise ModelError("The persona has no model.")
        payer = Payer(workspace_id, agent.id, "journal")
        review = Adviser(payer, model, agent.persona["policy"]).review_day(decisions)
    except ModelError as error:
        with workspace_scope(workspace_id):
            row.update(trouble=str(error), journal_due_at=timezone.now() + _AFTER_TROUBLE)
        return
    lists = {name: [*filter(None, map(tidy, texts[:MOST_ITEMS]))] for name, texts in review}
    with workspace_scope(workspace_id):
        if row.update(trouble=""):
            agent.daily_notes.get_or_create(workspace_id=workspace_id, day=day, defaults=lists)
        announce(workspace_id, "evolution")
