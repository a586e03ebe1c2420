import gc
import os
import resource
from contextlib import suppress
from typing import Any

from celery import Celery, signals
from django.db import close_old_connections

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
# Migrating has run Django's checks, which would make each worker import every page.
os.environ.setdefault("CELERY_SKIP_CHECKS", "1")

app = Celery("tradehelm")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks()


@signals.task_prerun.connect
def _drop_dead_connections(**details: Any) -> None:
    close_old_connections()


@signals.worker_init.connect
def _allow_many_sandboxes(**details: Any) -> None:
    """Each holds three pipes, and the usual limit is 1,024 open files."""
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


@signals.worker_ready.connect
def _collect_garbage_less_often(**details: Any) -> None:
    gc.freeze()
    gc.set_threshold(20_000)


@signals.worker_ready.connect
@signals.heartbeat_sent.connect
def _report_alive(**details: Any) -> None:
    from config.health import note_worker_alive

    note_worker_alive()
