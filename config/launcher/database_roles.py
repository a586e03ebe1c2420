"""The roles, database and extension of a local cluster: all that needs its superuser."""

from typing import Any

import psycopg
from psycopg.sql import SQL, Identifier

from config.home import APP_ROLE, DATABASE_NAME, OWNER_ROLE, WEB_ROLE, Home

SUPERUSER = "postgres"

# A new role is no superuser and cannot bypass row-level security.
ROLES = {
    OWNER_ROLE: SQL("LOGIN"),
    APP_ROLE: SQL("NOLOGIN"),
    WEB_ROLE: SQL("LOGIN IN ROLE {}").format(Identifier(APP_ROLE)),
}


def login(home: Home, user: str, database: str = DATABASE_NAME) -> dict[str, Any]:
    folder = str(home.postgres_socket.parent)
    return {"host": folder, "port": 5432, "user": user, "dbname": database, "connect_timeout": 10}


def connect(home: Home, user: str, database: str = DATABASE_NAME) -> psycopg.Connection:
    return psycopg.connect(**login(home, user, database), autocommit=True)


def accepts_connections(home: Home) -> bool:
    try:
        connect(home, SUPERUSER, "postgres").close()
    except psycopg.OperationalError:
        return False
    return True


def provision(home: Home) -> None:
    """Make whatever is missing, so that an interrupted first start is completed by the next."""
    with connect(home, SUPERUSER, "postgres") as cluster:
        existing = {name for (name,) in cluster.execute("SELECT rolname FROM pg_roles")}
        for role, options in ROLES.items():
            if role not in existing:
                cluster.execute(SQL("CREATE ROLE {} {}").format(Identifier(role), options))
        if not cluster.execute(
            "SELECT 1 FROM pg_database WHERE datname = %s", [DATABASE_NAME]
        ).fetchone():
            cluster.execute(
                SQL("CREATE DATABASE {} OWNER {}").format(
                    Identifier(DATABASE_NAME), Identifier(OWNER_ROLE)
                )
            )
    with connect(home, SUPERUSER) as database:
        database.execute("CREATE EXTENSION IF NOT EXISTS vector")
