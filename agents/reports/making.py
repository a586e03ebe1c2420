"""Makes a report. Its figures are there at once, and a worker adds what is slow."""

from datetime import date, datetime, timedelta

from django.db.models import QuerySet
from django.utils import timezone

from accounts.events import announce, enqueue
from accounts.notifications.models import NotificationKind
from accounts.notifications.posting import draft, post, post_from_replay
from agents.remote.actions import servers_of
from agents.reports.measuring import Bookmark, Measurement
from agents.reports.models import Report, ReportKind, ReportSchedule
from brokers.models import BrokerAccount

NEWS, RESEARCH, COMMENTARY = "news", "research", "commentary"


def scheduled_reports(account: BrokerAccount) -> QuerySet[Report]:
    """Latest first."""
    return Report.objects.filter(account=account).exclude(day=None).order_by("-day")


def measured(account: BrokerAccount, kind: ReportKind, as_of: datetime) -> Report:
    """Not saved yet. Call it under the trading lock.

    It covers the time since the last scheduled one of its kind, and an agent's the day so far.
    """
    same = ReportKind.END_OF_DAY if kind == ReportKind.AGENT else kind
    start = scheduled_reports(account).filter(kind=same).values_list("bookmark", flat=True).first()
    taken = Measurement(account, Bookmark.model_validate(start or {}), as_of)
    return Report(
        workspace_id=account.workspace_id,
        account=account,
        kind=kind,
        as_of=as_of,
        stored_figures=taken.figures.model_dump(mode="json"),
        bookmark=taken.end.model_dump(mode="json"),
    )


def make_report(
    schedule: ReportSchedule, kind: ReportKind, as_of: datetime, day: date | None = None
) -> Report:
    """Call it under the trading lock. Without a day, somebody asked for it."""
    account = schedule.account
    report = measured(account, kind, as_of)
    report.day = day
    report.title = f"{kind.label} for {account.name}, {day or f'{as_of:%Y-%m-%d %H:%M} UTC'}"
    parts = parts_of(report, commentary=schedule.commentary)
    if parts and day and account.replay_id and _had_parts_lately(account, kind):
        report.notes, parts = ["The replay is too fast for more than figures in each report."], []
    publish(report, parts)
    return report


def parts_of(report: Report, *, commentary: bool) -> list[str]:
    """A server knows the present, so a replay gets no research."""
    is_briefing, account = report.kind == ReportKind.BRIEFING, report.account
    servers = servers_of(report.workspace_id).exclude(research_tool="")
    is_researched = is_briefing and bool(account and account.feed) and servers.exists()
    return [NEWS] * is_briefing + [RESEARCH] * is_researched + [COMMENTARY] * commentary


def publish(report: Report, awaited: list[str]) -> None:
    """The workspace is told once, when nothing is awaited any more."""
    report.awaited, report.due_at = awaited, timezone.now() if awaited else None
    report.save()
    announce(report.workspace_id, "reports")
    if awaited:
        enqueue("agents.finish_report", report.workspace_id, report.id)
        return
    account, link = report.account, f"/reports/{report.id}"
    facts = {"account": report.account_id, "report": report.id}
    kind, body = NotificationKind.REPORT, _summary(report)
    told = [draft(report.workspace_id, kind, report.title, body, link, link, **facts)]
    if account and account.replay_id:
        post_from_replay(account.id, account.name, told)
    else:
        post(told)


def _summary(report: Report) -> str:
    if report.kind == ReportKind.AGENT or not (figures := report.figures):
        return report.text
    warnings = [f"{book.name}: {each}" for book in figures.books for each in book.warnings]
    headline = (
        f"P&L {figures.pnl:+,.2f}. Equity {figures.equity:,.2f}. Closed trades: "
        f"{figures.trade_count}. Open positions: {len(figures.positions)}."
    )
    return "\n".join([headline + " The prices are synthetic." * figures.synthetic, *warnings])


def _had_parts_lately(account: BrokerAccount, kind: ReportKind) -> bool:
    """Each would spend the operator's quota of news, or the workspace's money."""
    recent = Report.objects.within(account.workspace_id).filter(
        account=account, kind=kind, created_at__gt=timezone.now() - timedelta(minutes=1)
    )
    return bool(recent.exclude(due_at=None, attempts=0).exists())
