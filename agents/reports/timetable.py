"""When an account on current prices gets its reports: by its market's calendar."""

from datetime import UTC, date, datetime, time, timedelta
from typing import NamedTuple
from uuid import UUID

from django.db.models import Q
from django.utils import timezone

from accounts.locks import trading_lock
from accounts.tenancy import Crossing, across_workspaces, workspace_scope
from agents.models import Run
from agents.reports.making import make_report, scheduled_reports
from agents.reports.models import ReportKind, ReportSchedule
from brokers.books import fresh_account
from brokers.models import BrokerAccount, Fill, Position
from market.feeds.calendars import DAY, Calendar, ExchangeCalendar
from market.feeds.sources import source_of
from risk.live import catch_up

_BEFORE_THE_OPEN = timedelta(minutes=30)
# By then the last bar has arrived, and its fills have been booked.
_AFTER_THE_CLOSE = timedelta(minutes=5)
_TOO_LATE = timedelta(hours=12)


class Due(NamedTuple):
    kind: ReportKind
    day: date
    # The account gets it only if it has been in use since then.
    since: datetime


def due_at(calendar: Calendar, now: datetime) -> list[Due]:
    """A market with no exchange's sessions has UTC days, and is briefed as each begins."""
    found = []
    for day in (now.date() - DAY, now.date()):
        midnight = datetime.combine(day, time.min, UTC)
        opens, closes = calendar.session(midnight)
        if opens >= midnight + DAY:
            continue
        briefing = opens - _BEFORE_THE_OPEN
        if not isinstance(calendar, ExchangeCalendar):
            opens, closes, briefing = midnight, midnight + DAY, midnight + _AFTER_THE_CLOSE
        if briefing <= now < briefing + _BEFORE_THE_OPEN:
            found.append(Due(ReportKind.BRIEFING, day, now))
        if closes + _AFTER_THE_CLOSE <= now < closes + _TOO_LATE:
            found.append(Due(ReportKind.END_OF_DAY, day, opens))
    return found


def accounts_in_use() -> list[tuple[UUID, UUID]]:
    with across_workspaces(Crossing.SCHEDULER):
        on_feeds = BrokerAccount.objects.exclude(feed="")
        in_use = on_feeds.filter(_in_use_since(timezone.now() - 2 * DAY))
        return list(in_use.values_list("workspace", "id"))


def make_due_reports(workspace_id: UUID, account_id: UUID) -> None:
    with workspace_scope(workspace_id):
        if not _wanted(fresh_account(account_id)):
            return
    with trading_lock(workspace_id):
        catch_up(fresh_account(account_id))
        account = fresh_account(account_id)
        for kind, day, _ in _wanted(account):
            make_report(ReportSchedule.of(account), kind, timezone.now(), day)


def _wanted(account: BrokerAccount) -> list[Due]:
    source, now = source_of(account.feed), timezone.now()
    symbols = {each for own in account.books.values_list("symbols", flat=True) for each in own}
    calendars = [source.calendar_of(symbol) for symbol in symbols] or [source.calendar]
    due = {each[:2]: each for calendar in calendars for each in due_at(calendar, now)}
    return [
        each
        for each in due.values()
        if not scheduled_reports(account).filter(kind=each.kind, day=each.day).exists()
        and each.kind in ReportSchedule.of(account).kinds
        and BrokerAccount.objects.filter(_in_use_since(each.since), pk=account.pk).exists()
    ]


def _in_use_since(since: datetime) -> Q:
    runs = Run.objects.filter(Q(ended_at=None) | Q(ended_at__gt=since))
    return (
        Q(pk__in=runs.values("book__account"))
        | Q(pk__in=Position.objects.values("book__account"))
        | Q(pk__in=Fill.objects.filter(time__gt=since).values("account"))
    )
