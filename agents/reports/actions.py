from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from accounts import audit
from accounts.access import Actor, Permission
from accounts.errors import Conflict, Invalid
from accounts.locks import trading_lock
from agents.reports.making import make_report, parts_of, publish
from agents.reports.models import Report, ReportKind, ReportSchedule
from brokers.models import BrokerAccount
from risk.live import catch_up

REQUESTABLE = [ReportKind.BRIEFING, ReportKind.END_OF_DAY]
_MOST_PREPARING = 5


def reports_of(workspace_id: UUID) -> QuerySet[Report]:
    reports = Report.objects.within(workspace_id).select_related("account")
    return reports.order_by("-created_at", "-as_of", "id")


def request_report(actor: Actor, account_id: object, kind: str) -> Report:
    """As things stand now. The scheduled ones still cover their whole periods."""
    with trading_lock(actor.workspace_id):
        account = BrokerAccount.objects.fetch(actor.workspace_id, account_id)
        actor.require(Permission.TRADE)
        if kind not in REQUESTABLE:
            raise Invalid("kind", f"Choose one of: {', '.join(REQUESTABLE)}.")
        _require_room(actor)
        catch_up(account)
        as_of = timezone.now() if account.feed else account.clock
        report = make_report(ReportSchedule.of(account), ReportKind(kind), as_of)
        audit.record(actor, "report.request", f"Asked for {report.title}", id=str(report.id))
    return report


@transaction.atomic
def complete_report(actor: Actor, report_id: UUID) -> Report:
    """Has commentary written, and a briefing's other parts gathered again. The figures stay."""
    report: Report = Report.objects.select_for_update().fetch(actor.workspace_id, report_id)
    actor.require(Permission.TRADE)
    if report.kind == ReportKind.AGENT:
        raise Conflict("An agent's report stays as the agent wrote it.")
    if report.due_at:
        raise Conflict("The report is still being prepared.")
    _require_room(actor)
    report.attempts = 0
    publish(report, parts_of(report, commentary=True))
    audit.record(actor, "report.comment", f"Asked for commentary on {report.title}")
    return report


def set_schedule(actor: Actor, account_id: UUID, **choices: bool) -> ReportSchedule:
    with trading_lock(actor.workspace_id):
        schedule = ReportSchedule.of(BrokerAccount.objects.fetch(actor.workspace_id, account_id))
        actor.require(Permission.TRADE)
        for name, choice in choices.items():
            setattr(schedule, name, choice)
        schedule.save()
        summary = f"Chose the reports of {schedule.account.name}"
        audit.record(actor, "report.schedule", summary, **choices)
    return schedule


def _require_room(actor: Actor) -> None:
    if Report.objects.within(actor.workspace_id).exclude(due_at=None).count() >= _MOST_PREPARING:
        raise Conflict(f"{_MOST_PREPARING} reports are being prepared. Wait for one of them.")
