"""Checks of the operator's own servers, made before anything depends on them."""

import os
import warnings
from typing import Any

import environ
import psycopg
import redis

from config.errors import CommandFailed
from config.launcher.terminal import without_passwords

TIMEOUT_SECONDS = 10


def check_database(variable: str) -> None:
    parameters = _connection_parameters(variable)
    try:
        with psycopg.connect(**parameters) as connection:
            pgvector = connection.execute(
                "SELECT 1 FROM pg_available_extensions WHERE name = 'vector'"
            ).fetchone()
    except psycopg.Error as error:
        raise _unreachable("PostgreSQL", variable, error) from None
    if not pgvector:
        raise CommandFailed(
            f"The PostgreSQL server in {variable} lacks the pgvector extension. Install it there, "
            f"or unset {variable} to use a local server."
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


def _connection_parameters(variable: str) -> dict[str, Any]:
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
        f"{variable} must look like {form}, with special characters percent-encoded."
    )


def _unreachable(server: str, variable: str, error: Exception) -> CommandFailed:
    reason = without_passwords(str(error)).partition("\n")[0]
    return CommandFailed(
        f"Cannot use the {server} server in {variable}: {reason}\n"
        f"Correct {variable}, start that server, or unset the variable to use a local one."
    )
