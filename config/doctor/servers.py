"""PostgreSQL, Redis, and the workers and web servers that use them."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import httpx2
import redis
from django.conf import settings
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from accounts.encryption import is_readable, stored_ciphertexts
from config.celery import app
from config.doctor.findings import Finding, ok, problem, skipped, warning
from config.home import APP_ROLE, Home
from config.launcher import database_roles, external
from config.launcher.roles import WORKERS
from config.launcher.schema import from_a_newer_version

# For workers to answer. Beat sends the housekeeping worker a task every second.
REPLY_SECONDS = 3.0
_ATTEMPTS = 3

_UNGUARDED_TABLES = """
    SELECT relname FROM pg_class WHERE relnamespace = 'public'::regnamespace AND relkind = 'r'
    AND NOT row_security_active(oid) AND (relname = 'accounts_workspace' OR EXISTS (
        SELECT FROM pg_attribute WHERE attrelid = pg_class.oid AND attname = 'workspace_id'
    )) ORDER BY relname
"""
_LOGIN_IS_MIGHTY = """
    SELECT rolname, rolsuper OR rolbypassrls OR pg_has_role(session_user, relowner, 'MEMBER')
    FROM pg_roles, pg_class WHERE rolname = session_user AND relname = 'risk_ledgerentry'
"""
_LEDGER_GUARD = """
    SELECT FROM pg_trigger
    WHERE tgrelid = 'risk_ledgerentry'::regclass AND tgname = 'append_only' AND tgenabled <> 'D'
"""


def check_database() -> Iterator[Finding]:
    if "DATABASE_URL" in os.environ:
        for variable in sorted({"DATABASE_URL", "DATABASE_OWNER_URL"} & os.environ.keys()):
            external.check_database(variable)
        external.check_schema()
    elif not database_roles.accepts_connections(Home.current()):
        yield _not_running("PostgreSQL")
        return
    executor = MigrationExecutor(connection)
    applied = (".".join(key) for key in executor.loader.applied_migrations)
    if from_a_newer_version(applied):
        yield problem("A newer version has migrated the database.", "Upgrade this installation.")
    elif executor.migration_plan(executor.loader.graph.leaf_nodes()):
        yield problem("The database is behind this version.", "Restart `up`, or run `migrate`.")
    else:
        [(version,)] = _rows("SHOW server_version")
        yield ok(f"PostgreSQL {version} answers, and is up to date.")
    [(used, most)] = _rows(
        "SELECT count(*), current_setting('max_connections')::int FROM pg_stat_activity "
        "WHERE datid IS NOT NULL"
    )
    if used > 0.8 * most:
        yield warning(f"{used} of its {most} connections are in use.", "Raise max_connections.")


def check_roles() -> Iterator[Finding]:
    [(bypasses,)] = _rows("SELECT rolsuper OR rolbypassrls FROM pg_roles WHERE rolname = user")
    if bypasses:
        yield problem(
            f"{APP_ROLE} bypasses row-level security, so workspaces are not kept apart.",
            f"As a superuser: ALTER ROLE {APP_ROLE} NOSUPERUSER NOBYPASSRLS;",
        )
    elif tables := [name for (name,) in _rows(_UNGUARDED_TABLES)]:
        yield problem(
            f"Row-level security does not bind {APP_ROLE} in {', '.join(tables[:5])}.",
            f"For each table: ALTER TABLE {tables[0]} ENABLE ROW LEVEL SECURITY; and its owner "
            f"must be the migrating login, of which {APP_ROLE} must not be a member.",
        )
    else:
        yield ok(f"Row-level security binds {APP_ROLE} in every workspace's tables.")
    if not _rows(_LEDGER_GUARD):
        yield problem(
            "The trigger that stops the ledger from being rewritten is off.",
            "As the owner: ALTER TABLE risk_ledgerentry ENABLE TRIGGER append_only; "
            "then run `verify_ledger`.",
        )
    [(login, is_mighty)] = _rows(_LOGIN_IS_MIGHTY)
    if is_mighty and not bypasses:
        yield warning(
            f"The serving login {login} is an owner or a superuser, so it could leave {APP_ROLE}.",
            "Move it to DATABASE_OWNER_URL, and name another in DATABASE_URL: "
            f"CREATE ROLE tradehelm_web LOGIN PASSWORD '...' IN ROLE {APP_ROLE};",
        )


def check_secrets() -> Iterator[Finding]:
    stored = stored_ciphertexts()
    # Decrypting without a key would generate one.
    has_key = bool(Home.current().key_in_force("encryption_keys"))
    if unread := sum(not (has_key and is_readable(each)) for each in stored):
        yield problem(
            f"No encryption key here opens {unread} of the {len(stored)} stored secrets.",
            "Give TRADEHELM_ENCRYPTION_KEYS every key that has been used, the same for every "
            "role, or have those secrets entered again.",
        )
    else:
        yield ok(f"Stored secrets: {len(stored)}, and none that the keys cannot open.")


def check_redis() -> Iterator[Finding]:
    if "REDIS_URL" in os.environ:
        external.check_redis()
    memory: dict[str, Any] = {}
    try:
        with redis.Redis.from_url(settings.REDIS_URL, socket_timeout=5) as client:
            client.ping()
            with suppress(redis.ResponseError):  # Some hosts do not allow it.
                memory = client.info("memory")
    except redis.RedisError:
        yield _not_running("Valkey")
        return
    if memory.get("maxmemory") and memory["maxmemory_policy"].startswith("allkeys"):
        yield warning("When full, it will drop queued work.", "Set maxmemory-policy noeviction.")
    else:
        yield ok("It answers.")


def check_workers() -> Iterator[Finding]:
    replies: dict[str, Any] = {}
    for _ in range(_ATTEMPTS):
        replies = (app.control.inspect(timeout=REPLY_SECONDS).stats() or {}) | replies
        if not (missing := [queue for queue in WORKERS if not _serving(queue, replies)]):
            yield ok("Every queue has a worker.")
            break
    else:
        yield problem(
            f"No worker answers for {', '.join(missing)}.",
            f"Start each, as with `run {missing[0]}`. Under `up`, read its log in the home.",
        )
    if not (housekeepers := _serving("housekeeping", replies)):
        yield skipped("Without the housekeeping worker, beat cannot be seen.")
    elif any(_has_swept_since(housekeepers) for _ in range(_ATTEMPTS)):
        yield ok("Beat is sending the sweeps.")
    else:
        yield problem("No sweep is arriving, so agents will not tick.", "Start it: `run beat`.")
    if "DATABASE_URL" in os.environ and not settings.RUNTIME_ENABLED:
        yield warning(
            "TRADEHELM_RUNTIME_ENABLED is off here, and with that setting `run` ticks no agent.",
            "Set TRADEHELM_RUNTIME_ENABLED=1 for every role. `up` does so by itself.",
        )


def check_web(*, offline: bool) -> Iterator[Finding]:
    """Only a warning, since a host cannot always reach its own public address."""
    if offline or "TRADEHELM_SITE_URL" not in os.environ:
        yield skipped("It was not asked." if offline else "TRADEHELM_SITE_URL names no address.")
        return
    address = f"{settings.SITE_URL}/healthz"
    try:
        status = httpx2.get(address, timeout=REPLY_SECONDS).status_code
        answer = f"answers {status}"
    except httpx2.HTTPError as error:
        status, answer = None, f"does not answer ({type(error).__name__})"
    if status == 200:
        yield ok(f"{address} answers.")
    else:
        yield warning(
            f"{address} {answer}, so users may not reach Tradehelm.",
            "Start `run web`, and check TRADEHELM_SITE_URL and the proxy. A 503 means that the "
            "database, Redis or every worker is down.",
        )


def _serving(queue: str, replies: dict[str, Any]) -> dict[str, Any]:
    return {n: stats for n, stats in replies.items() if n.split("@")[0].rpartition("-")[0] == queue}


def _has_swept_since(earlier: dict[str, Any]) -> bool:
    time.sleep(REPLY_SECONDS)
    later = app.control.inspect(list(earlier), timeout=REPLY_SECONDS).stats() or {}
    return any(
        stats["total"].get("agents.sweep") != earlier[name]["total"].get("agents.sweep")
        for name, stats in later.items()
    )


def _not_running(server: str) -> Finding:
    return problem(
        f"{server} is not running in {Home.current().path}.",
        "Start `up`, or set TRADEHELM_HOME to the home that it uses.",
    )


def _rows(query: str) -> list[tuple]:
    with connection.cursor() as cursor:
        cursor.execute(query)
        return list(cursor.fetchall())
