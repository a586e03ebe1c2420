"""Whose turn it is: the workspace with the fewest workers, then the one served longest ago."""

from collections import Counter
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from django.db.models import Max

from accounts.plans.quotas import hold_lock
from accounts.tenancy import Crossing, across_workspaces, workspace_scope
from backtests.turns.kinds import KINDS, SCREEN, Kind, live_turns
from backtests.turns.models import Turn


class _Job(NamedTuple):
    kind: Kind
    workspace_id: UUID
    id: UUID
    waits_since: datetime
    most_at_once: int | None


def begin_turn(queue: str) -> tuple[Turn, Kind] | None:
    with across_workspaces(Crossing.SCHEDULER):
        # One lock for both queues, since a plan's quota spans them.
        hold_lock("turns")
        if (job := _next_job(queue)) is None:
            return None
        with workspace_scope(job.workspace_id):
            own = Turn.objects.within(job.workspace_id).filter(queue=queue)
            own.exclude(pk__in=live_turns()).delete()
            turn = own.create(
                workspace_id=job.workspace_id, queue=queue, kind=job.kind.name, job=job.id
            )
    return turn, job.kind


def _next_job(queue: str) -> _Job | None:
    jobs = [job for kind in KINDS if kind.queue == queue for job in _first_in_each_line(kind)]
    if not jobs:
        return None
    live = list(live_turns().values_list("workspace", "queue", "kind"))
    workers = Counter(workspace for workspace, taken_on, _ in live if taken_on == queue)
    counted = Counter(workspace for workspace, _, kind in live if kind != SCREEN)
    turns = Turn.objects.filter(queue=queue, workspace__in={job.workspace_id for job in jobs})
    served = dict(turns.values_list("workspace").annotate(Max("id")))

    def is_allowed(job: _Job) -> bool:
        is_free = job.most_at_once is None or job.kind.name == SCREEN
        return is_free or counted[job.workspace_id] < (job.most_at_once or 0)

    def place(job: _Job) -> tuple[int, int, datetime]:
        return workers[job.workspace_id], served.get(job.workspace_id, 0), job.waits_since

    return min(filter(is_allowed, jobs), key=place, default=None)


def _first_in_each_line(kind: Kind) -> list[_Job]:
    ready = kind.ready().filter(workspace__closed_at=None)
    firsts = ready.order_by("workspace_id", kind.waits_since).distinct("workspace_id")
    facts = ("workspace_id", "id", kind.waits_since, "workspace__plan__concurrent_backtests")
    return [_Job(kind, *row) for row in firsts.values_list(*facts)]
