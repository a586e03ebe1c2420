"""Which migrations this version has, and which a database has had, without loading Django."""

from collections.abc import Iterable

import psycopg

from config.environment import SOURCE_ROOT
from config.errors import CommandFailed

APPS = ("accounts", "agents", "backtests", "brokers", "market", "memory", "risk")


def known_migrations() -> set[str]:
    """Our own apps', as `app.name`."""
    return {
        f"{app}.{file.stem}"
        for app in APPS
        for file in (SOURCE_ROOT / app / "migrations").glob("[0-9]*.py")
    }


def applied_migrations(database: psycopg.Connection) -> set[str]:
    if database.execute("SELECT to_regclass('django_migrations')").fetchone() == (None,):
        return set()
    return {
        f"{app}.{name}" for app, name in database.execute("SELECT app, name FROM django_migrations")
    }


def from_a_newer_version(applied: Iterable[str]) -> list[str]:
    return sorted({name for name in applied if name.partition(".")[0] in APPS} - known_migrations())


def refuse_other_versions(applied: Iterable[str]) -> None:
    if unknown := from_a_newer_version(applied):
        raise CommandFailed(
            f"Another version of Tradehelm has migrated this database, and this one lacks its "
            f"{unknown[0]}.\nUse that version, or restore a backup from before the upgrade into an "
            "empty home."
        )
