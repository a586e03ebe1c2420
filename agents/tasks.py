from uuid import UUID

from celery import shared_task
from django.conf import settings
from django.core.cache import cache
from django.db.models import Q
from django.db.models.functions import Now

from accounts.cluster import workers
from accounts.tenancy import Crossing, across_workspaces
from accounts.threads import Threads
from agents.models import Run
from agents.runtime import feeds
from agents.runtime.lease import wake, worker_for
from agents.runtime.tick import tick
from brokers.linked.holder import broker_threads, on_the_holder

_REPEAT_SECONDS = 10
_ticking = Threads(16, "tick")


@shared_task(name="agents.tick")
def tick_runs(*ids: str) -> None:
    """A workspace, a run and an epoch for each. They go to threads, so none waits for another."""
    for workspace_id, run_id, epoch in zip(ids[::3], ids[1::3], ids[2::3], strict=True):
        _ticking.submit(tick, UUID(workspace_id), UUID(run_id), int(epoch))


@shared_task(name="agents.sweep")
def sweep() -> None:
    """Wakes each run whose worker died or whose wake-up was lost."""
    if not settings.RUNTIME_ENABLED:
        return
    alive, wanted = workers.names_on("ticks"), Q(due_at__lt=Now())
    if alive:  # Its sandbox is rebuilt now, and not when its next bar has closed.
        wanted |= Q(thinks=False, awaits__isnull=False) & ~Q(worker__in=alive)
    with across_workspaces(Crossing.SCHEDULER):
        overdue = Run.objects.filter(wanted, ended_at=None)
        turns = {
            f"woken:{key}:{epoch}:{worker_for(key, worker, alive)}": key
            for key, epoch, worker in overdue.values_list("id", "epoch", "worker")
        }
        # A slow worker would otherwise drown in repeats. These keys vanish with the queues.
        fresh = turns.keys() - cache.get_many(turns).keys()
        cache.set_many(dict.fromkeys(fresh, 1), _REPEAT_SECONDS)
        wake(overdue.filter(pk__in=[turns[each] for each in fresh]))


@shared_task(name="agents.sweep_feeds")
def sweep_feeds() -> None:
    feeds.request_polls()


@shared_task(name="agents.poll")
def poll(stream_id: str) -> None:
    feeds.poll_and_wake(int(stream_id))


@shared_task(name="agents.poll_broker")
def poll_broker(stream_id: str, workspace_id: str) -> None:
    on_the_holder(broker_threads, feeds.poll_and_wake, int(stream_id), UUID(workspace_id))


@shared_task(name="agents.monitor")
def monitor() -> None:
    feeds.request_monitoring()


@shared_task(name="agents.monitor_workspace")
def monitor_workspace(workspace_id: str) -> None:
    feeds.monitor(UUID(workspace_id))
