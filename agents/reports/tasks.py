from uuid import UUID

from celery import shared_task

from accounts.threads import Threads
from agents.reports import finishing, timetable

# Their own, since many are due at the same bell, and a slow one must hold up no tick.
_making = Threads(1, "making of reports")
_finishing = Threads(4, "finishing of a report")


@shared_task(name="agents.sweep_reports")
def sweep() -> None:
    for ids in timetable.accounts_in_use():
        _making.submit(timetable.make_due_reports, *ids)
    finishing.sweep()


@shared_task(name="agents.finish_report")
def finish(workspace_id: str, report_id: str) -> None:
    _finishing.submit(finishing.finish, UUID(workspace_id), UUID(report_id))
