import os
from typing import Any

from celery import Celery, signals

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")

app = Celery("tradehelm")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks()


@signals.worker_ready.connect
@signals.heartbeat_sent.connect
def _report_alive(**details: Any) -> None:
    from config.health import note_worker_alive

    note_worker_alive()
