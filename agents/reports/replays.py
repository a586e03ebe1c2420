"""When a replay account gets its reports: between the bars of two UTC days."""

import logging

from django.db import transaction

from agents.reports.making import make_report, scheduled_reports
from agents.reports.models import ReportKind, ReportSchedule
from brokers.models import BrokerAccount
from market.core.timeline import Timeline
from market.core.times import MICROSECONDS_PER_DAY, to_datetime

logger = logging.getLogger(__name__)


class ReplayReports:
    """For one tick, under the trading lock. Most bars cost it no query."""

    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self._never = len(timeline) + 1
        # How many bars will have been played when the next are due.
        self.due_after = 0

    def make_if_due(self, account: BrokerAccount) -> None:
        """Call it once every agent has seen the bars that have been played."""
        if account.bars_played < self.due_after:
            return
        schedule = ReportSchedule.of(account)
        self.due_after = self._next_due(schedule)
        if account.bars_played == self.due_after:
            try:
                with transaction.atomic():
                    self._make(schedule)
                self.due_after = self._next_due(schedule)
            except Exception:  # The replay goes on without it.
                logger.exception("The reports of account %s failed", account.id)
                self.due_after = self._never

    def _next_due(self, schedule: ReportSchedule) -> int:
        """At a day's end, and at least a second of play after the last."""
        account, times = schedule.account, self._timeline.times
        last = scheduled_reports(account).values_list("bookmark__bars_played", flat=True).first()
        is_last_made = last == len(times) or (
            account.bars_played == len(times) and not schedule.end_of_day
        )
        if is_last_made or not schedule.kinds:
            return self._never
        earliest = last + max(1, int(account.bars_per_second)) if last else 1
        played = min(max(earliest, account.bars_played), len(times))
        midnight = (times.item(played - 1) // MICROSECONDS_PER_DAY + 1) * MICROSECONDS_PER_DAY
        return int(times.searchsorted(midnight))

    def _make(self, schedule: ReportSchedule) -> None:
        account = schedule.account
        if schedule.end_of_day:
            make_report(schedule, ReportKind.END_OF_DAY, account.clock, account.clock.date())
        if schedule.briefing and account.bars_played < len(self._timeline):
            opens = to_datetime(self._timeline.times.item(account.bars_played))
            make_report(schedule, ReportKind.BRIEFING, opens, opens.date())
