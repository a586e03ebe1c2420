"""How a model tells people something: `notify` for a line, and `report` for a page."""

from datetime import timedelta
from typing import Any

from django.utils import timezone
from pydantic import Field

from accounts.errors import Conflict
from accounts.locks import trading_lock
from accounts.notifications.models import NotificationKind
from accounts.notifications.posting import BODY_LENGTH, count_since, draft, post
from accounts.text import checked_name
from agents.reports.making import measured, publish
from agents.reports.models import Report, ReportKind
from agents.tools.tool import Arguments, Tool, ToolContext, withhold
from brokers.books import fresh_account

MOST_AN_HOUR = 10
_HOUR = timedelta(hours=1)


class Message(Arguments):
    title: str = Field(min_length=1, max_length=100, description="One line.")
    text: str = Field("", max_length=BODY_LENGTH, description="Plain text.")


class Page(Message):
    text: str = Field(min_length=1, max_length=20_000, description="Plain text.")


def _notify(context: ToolContext, given: Message) -> dict[str, Any]:
    agent, title = context.agent, _title(context, given)
    if context.dry_run:
        return withhold(context, "notify", given)
    workspace_id, kind = agent.workspace_id, NotificationKind.MESSAGE
    with trading_lock(workspace_id):
        _require_room(count_since(workspace_id, kind, agent.id, timezone.now() - _HOUR), "messages")
        link = f"/agent-studio/{agent.id}/trading"
        message = draft(workspace_id, kind, title, given.text, link, agent=agent.id)
        message.source = agent.id
        post([message])
    return {"sent": True}


def _report(context: ToolContext, given: Page) -> dict[str, Any]:
    agent, title = context.agent, _title(context, given)
    if context.dry_run:
        return withhold(context, "report", given)
    with trading_lock(agent.workspace_id):
        recent = Report.objects.filter(agent=agent, created_at__gt=timezone.now() - _HOUR)
        _require_room(recent.count(), "reports")
        report = Report(workspace_id=agent.workspace_id, kind=ReportKind.AGENT, as_of=context.as_of)
        if context.book:
            account = fresh_account(context.book.account_id)
            report = measured(account, ReportKind.AGENT, context.as_of)
        report.agent, report.title, report.text = agent, title, given.text
        publish(report, [])
    return {"report": report.id}


def _title(context: ToolContext, given: Message) -> str:
    """It names the agent, so that its words cannot pass for Tradehelm's own."""
    return f"{context.agent.name}: {checked_name('title', given.title)}"


def _require_room(count: int, what: str) -> None:
    if count >= MOST_AN_HOUR:
        raise Conflict(
            f"You have sent {MOST_AN_HOUR} {what} within an hour. This one was not sent."
        )


TOOLS: list[Tool] = [
    Tool(
        "notify",
        "Sends the workspace's people a short message, such as that a condition was met. They "
        "already hear of fills, breakers and orders that need approval.",
        Message,
        _notify,
    ),
    Tool(
        "report",
        "Publishes a report and tells the workspace's people of it. In a tick, the account's "
        "figures from the ledger are shown with it, so you need not repeat them.",
        Page,
        _report,
    ),
]
