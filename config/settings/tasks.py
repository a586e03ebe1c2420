"""Celery: which queue takes each task, and what runs on a schedule."""

from celery.schedules import crontab

from config.settings.base import REDIS_URL

CELERY_BROKER_URL = REDIS_URL.replace("unix://", "redis+socket://", 1)
CELERY_BROKER_CONNECTION_RETRY_ON_STARTUP = True
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_BROKER_TRANSPORT_OPTIONS = {"socket_timeout": 5, "socket_connect_timeout": 2}
# Otherwise each task opens a new connection, which costs more than most of them do.
CELERY_DB_REUSE_MAX = 10**9
CELERY_TASK_IGNORE_RESULT = True
# A sweep sends a lost message again, so a request need not wait for Redis to come back.
CELERY_TASK_PUBLISH_RETRY = False
CELERY_TASK_DEFAULT_QUEUE = "housekeeping"
CELERY_BEAT_SCHEDULER = "config.beat:SharedScheduler"
CELERY_IMPORTS = [
    "accounts.cluster.tasks",
    "accounts.notifications.tasks",
    "agents.conversations.tasks",
    "agents.memories.tasks",
    "agents.personas.tasks",
    "agents.playbooks.tasks",
    "agents.remote.tasks",
    "agents.reports.tasks",
    "brokers.linked.downloads",
    "market.downloads.tasks",
    "market.screening.tasks",
    "market.uploads.tasks",
    "risk.erasure",
]
CELERY_TASK_ROUTES = {
    "market.screen": {"queue": "backtests"},
    "backtests.run": {"queue": "backtests"},
    "backtests.run_persona": {"queue": "persona-backtests"},
    "backtests.optimise": {"queue": "backtests"},
    "backtests.evolve": {"queue": "backtests"},
    "backtests.evolve_persona": {"queue": "persona-backtests"},
    "backtests.write_journal": {"queue": "models"},
    "agents.tick": {"queue": "ticks"},
    "agents.think": {"queue": "models"},
    "agents.debate": {"queue": "models"},
    "agents.finish_report": {"queue": "models"},
    "agents.dry_run": {"queue": "models"},
    "agents.converse": {"queue": "models"},
    "agents.call_remote": {"queue": "models"},
    "agents.poll": {"queue": "feeds"},
    "market.download": {"queue": "feeds"},
    "risk.catch_up": {"queue": "feeds"},
    "risk.dispatch": {"queue": "orders"},
    # One of those workers holds the connections to real brokers, and the others pass these to it.
    "risk.tend": {"queue": "orders"},
    "agents.poll_broker": {"queue": "orders"},
    "brokers.download": {"queue": "orders"},
}
CELERY_BEAT_SCHEDULE = {
    "deliver": {"task": "accounts.deliver", "schedule": 5, "options": {"expires": 10}},
    "read ledgers": {"task": "risk.notify", "schedule": 2, "options": {"expires": 10}},
    "tidy notifications": {"task": "accounts.tidy_notifications", "schedule": 600},
    "forget workers": {"task": "accounts.forget_workers", "schedule": 600},
    "sweep screens": {"task": "market.sweep_screens", "schedule": 20, "options": {"expires": 30}},
    "remember decisions": {"task": "agents.remember", "schedule": 3, "options": {"expires": 10}},
    "embed memories": {"task": "memory.embed", "schedule": 5, "options": {"expires": 10}},
    "sweep backtests": {"task": "backtests.sweep", "schedule": 5, "options": {"expires": 30}},
    "evolution": {"task": "backtests.watch_evolution", "schedule": 30, "options": {"expires": 30}},
    "drift": {"task": "backtests.watch_drift", "schedule": 300, "options": {"expires": 300}},
    "sweep runs": {"task": "agents.sweep", "schedule": 2, "options": {"expires": 10}},
    "sweep feeds": {"task": "agents.sweep_feeds", "schedule": 1, "options": {"expires": 5}},
    "monitor": {"task": "agents.monitor", "schedule": crontab(), "options": {"expires": 50}},
    "reports": {"task": "agents.sweep_reports", "schedule": 30, "options": {"expires": 30}},
    "sweep debates": {"task": "agents.sweep_debates", "schedule": 15, "options": {"expires": 30}},
    "sweep dry runs": {"task": "agents.sweep_dry_runs", "schedule": 15, "options": {"expires": 30}},
    "sweep tasks": {"task": "agents.sweep_tasks", "schedule": 15, "options": {"expires": 30}},
    "sweep tool calls": {"task": "agents.sweep_calls", "schedule": 15, "options": {"expires": 30}},
    "forget abandoned grants": {"task": "brokers.forget_abandoned", "schedule": 600},
    "downloads": {"task": "market.sweep_downloads", "schedule": 15, "options": {"expires": 30}},
    "retention": {"task": "accounts.expire", "schedule": crontab(minute=17)},
    "erase closed": {"task": "risk.erase_closed", "schedule": 60, "options": {"expires": 60}},
    "forget uploads": {"task": "market.forget_uploads", "schedule": 600},
    "sweep orders": {"task": "risk.sweep", "schedule": 2, "options": {"expires": 10}},
}
