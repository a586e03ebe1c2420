import gc
import logging
import os
import resource
from contextlib import suppress
from typing import Any

from celery import Celery, Task, signals
from django.conf import settings
from django.db import close_old_connections

from accounts.log_context import log_context

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
# Migrating has run Django's checks, which would make each worker import every page.
os.environ.setdefault("CELERY_SKIP_CHECKS", "1")


class LoggedTask(Task):
    """What it logs names it, and the request that sent it."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        request_id = (self.request.headers or {}).get("request_id")
        with log_context(task=self.name, request_id=request_id):
            return self.run(*args, **kwargs)


app = Celery("tradehelm", task_cls=LoggedTask)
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


@signals.setup_logging.connect
def _keep_our_own_logging(**details: Any) -> None:
    """That this is connected stops Celery from replacing it."""
    logging.getLogger().setLevel(settings.LOG_LEVEL or logging.INFO)


@signals.celeryd_after_setup.connect
def _join_the_others(**details: Any) -> None:
    from accounts.cluster.workers import process_name
    from config import heartbeat

    heartbeat.start(next(iter(app.amqp.queues.consume_from)))
    app.amqp.queues.select_add(app.amqp.queues[process_name()])


@signals.worker_ready.connect
@signals.heartbeat_sent.connect
def _report_alive(**details: Any) -> None:
    from config import heartbeat

    heartbeat.beat()


@signals.worker_shutdown.connect
def _leave_the_others(**details: Any) -> None:
    from config import heartbeat

    heartbeat.stop()
