"""Checks of the operator's own servers, made before anything depends on them."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import environ
import psycopg
import redis
from psycopg.sql import SQL, Identifier

from config.errors import CommandFailed
from config.home import APP_ROLE
from config.launcher.schema import applied_migrations, known_migrations, refuse_other_versions
from config.launcher.terminal import without_passwords

TIMEOUT_SECONDS = 10
_RESTORE_MARK = "unfinished_restore"


class Unreachable(CommandFailed):
    pass


def owner_variable() -> str | None:
    """The one that names the owner's login, if the database is not the home's own."""
    return next(
        (name for name in ("DATABASE_OWNER_URL", "DATABASE_URL") if name in os.environ), None
    )


@contextmanager
def connected(variable: str) -> Iterator[psycopg.Connection]:
    parameters = connection_parameters(variable)
    try:
        with psycopg.connect(**parameters, autocommit=True) as connection:
            yield connection
    except psycopg.Error as error:
        raise _unreachable("PostgreSQL", variable, error) from None


def check_database(variable: str) -> None:
    with connected(variable) as connection:
        _refuse_unfinished_restore(connection)
        pgvector = connection.execute(
            "SELECT 1 FROM pg_available_extensions WHERE name = 'vector'"
        ).fetchone()
    if not pgvector:
        raise CommandFailed(
            f"The PostgreSQL server in {variable} lacks the pgvector extension.\nInstall it there, "
            f"or unset {variable} to use a local server."
        )


def check_schema() -> None:
    """The serving login can do its work: the tables are current, and it may act as their user."""
    with connected("DATABASE_URL") as connection:
        _refuse_unfinished_restore(connection)
        try:
            connection.execute(SQL("SET ROLE {}").format(Identifier(APP_ROLE)))
            applied = applied_migrations(connection)
        except psycopg.errors.InvalidParameterValue:  # the first migration makes the role
            applied = set()
        except psycopg.errors.InsufficientPrivilege:
            grant = SQL("GRANT {} TO {}").format(*map(Identifier, (APP_ROLE, connection.info.user)))
            raise CommandFailed(
                f"The login in DATABASE_URL may not serve as {APP_ROLE}.\nRun `migrate`, and if "
                f"that uses another login, have a superuser run: {grant.as_string()}"
            ) from None
    if pending := known_migrations() - applied:
        raise CommandFailed(
            f"The database lacks {len(pending)} of this version's migrations.\nRun `migrate` first."
        )
    refuse_other_versions(applied)


@contextmanager
def restoring(variable: str) -> Iterator[None]:
    """Keeps roles off the database, which holds the original's unsent orders until the end."""
    with connected(variable) as connection:
        connection.execute(f"CREATE SCHEMA {_RESTORE_MARK}")
    is_whole = False
    try:
        yield
        is_whole = True
    finally:
        with connected(variable) as connection:
            if is_whole or not applied_migrations(connection):
                connection.execute(f"DROP SCHEMA {_RESTORE_MARK}")


def _refuse_unfinished_restore(connection: psycopg.Connection) -> None:
    if connection.execute("SELECT to_regnamespace(%s)", [_RESTORE_MARK]).fetchone() != (None,):
        raise CommandFailed(
            "A restore into this database is under way, or was broken off.\nWait for it, or "
            "restore again into a new, empty database."
        )


def check_redis() -> None:
    try:
        with redis.Redis.from_url(
            os.environ["REDIS_URL"],
            socket_connect_timeout=TIMEOUT_SECONDS,
            socket_timeout=TIMEOUT_SECONDS,
        ) as client:
            client.ping()
    except (ValueError, TypeError):
        raise _malformed("REDIS_URL", "redis://:PASSWORD@HOST:PORT/0") from None
    except redis.RedisError as error:
        raise _unreachable("Redis", "REDIS_URL", error) from None


def connection_parameters(variable: str) -> dict[str, Any]:
    """Read the URL as the settings do, which is not quite as libpq does."""
    malformed = _malformed(variable, "postgresql://USER:PASSWORD@HOST:PORT/DATABASE")
    try:
        # Its warning about an unknown scheme would quote the password.
        with warnings.catch_warnings(action="ignore"):
            config = environ.Env.db_url_config(os.environ[variable])
    except ValueError:
        raise malformed from None
    if "postgresql" not in config.get("ENGINE", ""):
        raise malformed
    keys = {
        "NAME": "dbname",
        "USER": "user",
        "PASSWORD": "password",
        "HOST": "host",
        "PORT": "port",
    }
    given = {keys[name]: config[name] for name in keys if config.get(name)}
    return {"connect_timeout": TIMEOUT_SECONDS, **config.get("OPTIONS", {}), **given}


def _malformed(variable: str, form: str) -> CommandFailed:
    return CommandFailed(
        f"{variable} is malformed.\nIt must look like {form}, "
        "with special characters percent-encoded."
    )


def _unreachable(server: str, variable: str, error: Exception) -> Unreachable:
    reason = without_passwords(str(error)).partition("\n")[0]
    return Unreachable(
        f"Cannot use the {server} server in {variable}: {reason}\n"
        f"Correct {variable}, start that server, or unset it and let `up` run a local one."
    )
