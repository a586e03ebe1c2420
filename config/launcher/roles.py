"""The application's processes: `up` keeps all of them running, and `run` starts one."""

import os
import secrets
from collections.abc import Mapping
from dataclasses import dataclass

from config.home import Home
from config.launcher.binaries import Binaries
from config.launcher.programs import Program, python_module

HOST = "127.0.0.1"
MOST_BACKTESTS_AT_ONCE = 4


@dataclass(frozen=True)
class Worker:
    pool: str
    concurrency: int


def _usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


# Each is named after the queue that it serves.
WORKERS = {
    "backtests": Worker("prefork", min(_usable_cores(), MOST_BACKTESTS_AT_ONCE)),
    # Threads, so that every tick of a run reaches the process that holds its sandbox.
    "ticks": Worker("threads", 16),
    "orders": Worker("threads", 4),
    "models": Worker("threads", 16),
    # These wait on a model for hours, so they take neither a core nor a live persona's thread.
    "persona-backtests": Worker("threads", 8),
    "feeds": Worker("threads", 8),
    "housekeeping": Worker("threads", 4),
}
ROLES = ["web", *WORKERS, "beat"]


def application_programs(port: int, env: Mapping[str, str]) -> list[Program]:
    commands = {
        "web": web_command(HOST, port),
        **{queue: worker_command(queue) for queue in WORKERS},
        "beat": beat_command(),
    }
    # With no mail server, the web process prints emails such as password resets. A line for
    # each request would bury them.
    quiet = {"TRADEHELM_LOG_LEVEL": "warning", "TRADEHELM_LOG_FORMAT": "text", **env}
    return [
        Program(role, command, quiet if role == "web" else env, prints_to_terminal=role == "web")
        for role, command in commands.items()
    ]


def application_environment(home: Home) -> dict[str, str]:
    """Our own variables, made fit for a process that starts in another folder."""
    env = dict(os.environ)
    for name, value in env.items():
        if name.startswith(("TRADEHELM_", "SSL_CERT_")) and name.endswith(("_FILE", "_FOLDER")):
            env[name] = os.path.abspath(os.path.expanduser(value))  # noqa: PTH100, PTH111
    env.pop("TRADEHELM_DATABASE_ROLE", None)
    # Workers fill the cores between them, and numpy's own threads would spin waiting for one.
    env.setdefault("OPENBLAS_NUM_THREADS", "1")
    return env | {
        "TRADEHELM_HOME": str(home.path),
        "TRADEHELM_CACHE": str(Binaries.current().cache),
        # It is loaded already, and a restarted child must not differ from the others.
        "TRADEHELM_ENV_FILE": os.devnull,
        "DJANGO_SETTINGS_MODULE": "config.settings",
        "PYTHONUNBUFFERED": "1",
    }


def web_command(host: str, port: int) -> list[str]:
    return python_module(
        "uvicorn",
        "config.web:application",
        f"--host={host}",
        f"--port={port}",
        "--workers=1",
        "--lifespan=off",
        "--no-access-log",
        "--no-proxy-headers",  # config/asgi.py reads them, from trusted proxies only.
        "--ws-max-size=4096",  # Clients only listen.
        "--timeout-graceful-shutdown=3",
    )


def worker_command(queue: str, concurrency: int | None = None) -> list[str]:
    worker = WORKERS[queue]
    # The heartbeat stays on: /healthz knows from it that a worker is alive.
    return _celery(
        "worker",
        f"--queues={queue}",
        # Not the pid, which is 1 in every container.
        f"--hostname={queue}-{secrets.token_hex(4)}@%h",
        f"--pool={worker.pool}",
        f"--concurrency={concurrency or worker.concurrency}",
        # A thread pool that has reached its prefetch limit stalls until its next timer.
        f"--prefetch-multiplier={0 if worker.pool == 'threads' else 1}",
        "--without-gossip",
        "--without-mingle",
    )


def beat_command() -> list[str]:
    return _celery("beat")


def _celery(*arguments: str) -> list[str]:
    return python_module("celery", "--app=config.celery:app", *arguments)
