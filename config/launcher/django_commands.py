"""Hands a command to Django, under the right database login."""

import gc
import os
import socket
import sys

from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line
from django.db import OperationalError

from config.errors import CommandFailed
from config.home import Home, borrow_secret_key
from config.launcher.binaries import Binaries
from config.launcher.terminal import without_passwords

OWNER_COMMANDS = {
    "migrate",
    "showmigrations",
    "sqlmigrate",
    "makemigrations",
    "dbshell",
    "dumpdata",
    "loaddata",
}
# These fail at once when the database is down, not after the connection pool's long wait.
DATABASE_COMMANDS = (OWNER_COMMANDS - {"makemigrations"}) | {
    "token",
    "demo",
    "staff",
    "context",
    "reencrypt",
    "verify_ledger",
    "after_restore",
    "check_broker",
    "reset_two_factor",
}


def run_django_command(arguments: list[str]) -> None:
    place = 1 if arguments[0] == "help" else 0
    # Django names a command after its module, which can have no hyphen. Both spellings work.
    arguments = [
        word.replace("-", "_") if number == place and not word.startswith("-") else word
        for number, word in enumerate(arguments)
    ]
    command = arguments[0]
    os.environ["DJANGO_SETTINGS_MODULE"] = "config.settings"
    if command in OWNER_COMMANDS:
        os.environ["TRADEHELM_DATABASE_ROLE"] = "owner"
    if command == "migrate":
        # Each step builds the model classes anew, and collecting them often takes a fifth longer.
        gc.set_threshold(200_000, 20, 100)
        from config.backups.upgrades import guard_migrations

        guard_migrations()
    if command == "dbshell":
        os.environ["PATH"] = os.pathsep.join([*os.get_exec_path(), str(Binaries.current().bin)])
    asks_for_help = not {"-h", "--help"}.isdisjoint(arguments)
    if command not in DATABASE_COMMANDS or asks_for_help:
        borrow_secret_key()
    elif _local_database_is_down():
        raise CommandFailed(f"The database is not running. {_advice()}")
    try:
        execute_from_command_line([sys.argv[0], *arguments])
    except ImproperlyConfigured as error:
        raise CommandFailed(f"A setting is wrong: {without_passwords(str(error))}") from error
    except OperationalError as error:
        reason = without_passwords(str(error)).partition("\n")[0]
        # An error with a code came from a server that did answer.
        if getattr(error.__cause__, "sqlstate", None):
            raise CommandFailed(f"The database reported an error: {reason}") from error
        raise CommandFailed(f"Cannot reach the database: {reason}\n{_advice()}") from error


def _uses_external_database() -> bool:
    return "DATABASE_URL" in os.environ or "DATABASE_OWNER_URL" in os.environ


def _local_database_is_down() -> bool:
    if _uses_external_database():
        return False
    with socket.socket(socket.AF_UNIX) as probe:
        return probe.connect_ex(str(Home.current().postgres_socket)) != 0


def _advice() -> str:
    if _uses_external_database():
        return "Check DATABASE_URL, and that its server is running."
    return f"Is `up` running with the same TRADEHELM_HOME ({Home.current().path})?"
