"""The application processes that `up` keeps running."""

import os
from collections.abc import Mapping

from config.home import Home
from config.launcher.programs import Program, python_module

HOST = "127.0.0.1"
MOST_BACKTESTS_AT_ONCE = 4


def application_programs(home: Home, port: int, env: Mapping[str, str]) -> list[Program]:
    backtests_at_once = min(_usable_cores(), MOST_BACKTESTS_AT_ONCE)
    commands = {
        "web": _web(port),
        "backtests": _worker("backtests", pool="prefork", concurrency=backtests_at_once),
        # Threads, so that every tick of a run reaches the process that holds its sandbox.
        "ticks": _worker("ticks", pool="threads", concurrency=16),
        "orders": _worker("orders", pool="threads", concurrency=4),
        "models": _worker("models", pool="threads", concurrency=16),
        # These wait on a model for hours, so they take neither a core nor a live persona's thread.
        "persona-backtests": _worker("persona-backtests", pool="threads", concurrency=8),
        "feeds": _worker("feeds", pool="threads", concurrency=8),
        "housekeeping": _worker("housekeeping", pool="threads", concurrency=4),
        "beat": _celery("beat", f"--schedule={home.folder('beat') / 'schedule'}"),
    }
    # With no mail server, the web process prints emails such as password resets.
    return [
        Program(role, command, env, prints_to_terminal=role == "web")
        for role, command in commands.items()
    ]


def _web(port: int) -> list[str]:
    return python_module(
        "uvicorn",
        "config.asgi:application",
        f"--host={HOST}",
        f"--port={port}",
        "--workers=1",
        "--lifespan=off",
        "--no-access-log",
        "--timeout-graceful-shutdown=3",
    )


def _worker(queue: str, *, pool: str, concurrency: int) -> list[str]:
    # The heartbeat stays on: /healthz knows from it that a worker is alive.
    return _celery(
        "worker",
        f"--queues={queue}",
        f"--hostname={queue}@%h",
        f"--pool={pool}",
        f"--concurrency={concurrency}",
        # A thread pool that has reached its prefetch limit stalls until its next timer.
        f"--prefetch-multiplier={0 if pool == 'threads' else 1}",
        "--without-gossip",
        "--without-mingle",
    )


def _celery(*arguments: str) -> list[str]:
    return python_module("celery", "--app=config.celery:app", *arguments, "--loglevel=INFO")


def _usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
