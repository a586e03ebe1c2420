"""pg_dump and pg_restore, run as the database's owner and never as a superuser of ours."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import IO, Any

import psycopg
from psycopg.conninfo import make_conninfo

from config.errors import CommandFailed
from config.home import APP_ROLE, OWNER_ROLE, Home
from config.launcher import database_roles
from config.launcher.binaries import Binaries
from config.launcher.external import connection_parameters, owner_variable
from config.launcher.schema import applied_migrations
from config.launcher.terminal import without_passwords

# Keywords for libpq.
Login = dict[str, Any]

# These belong to the server that was dumped: they need its superuser, or name its owner.
_OF_THE_SERVER = re.compile(
    r"\d+; \d+ \d+ (DEFAULT ACL|((COMMENT|ACL) - )?(EXTENSION|SCHEMA (- )?public)) "
)


def owner_login(home: Home) -> Login:
    if variable := owner_variable():
        return connection_parameters(variable)
    return database_roles.login(home, OWNER_ROLE)


def dump(login: Login, out: IO[bytes]) -> set[str]:
    """The database at one instant, which holds up no writer. Gives the migrations it had then."""
    with psycopg.connect(**login) as database, tempfile.TemporaryFile() as errors:
        database.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
        database.execute("SET idle_in_transaction_session_timeout = 0")
        [(snapshot,)] = database.execute("SELECT pg_export_snapshot()")
        if not (migrations := applied_migrations(database)):
            raise CommandFailed("The database has no tables yet, so there is nothing to back up.")
        command, env = _client("pg_dump", login)
        command += ["--format=custom", f"--snapshot={snapshot}"]
        with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, stderr=errors) as process:
            assert process.stdout
            try:
                shutil.copyfileobj(process.stdout, out)
            except BaseException:
                process.kill()
                raise
        errors.seek(0)
        if process.returncode:
            raise _failure("Could not dump the database", errors.read())
    return migrations


def require_empty(login: Login) -> None:
    with psycopg.connect(**login) as database:
        if database.execute("SELECT 1 FROM pg_tables WHERE schemaname = 'public'").fetchone():
            raise CommandFailed(
                f"The database {database.info.dbname} has tables, and a restore overwrites "
                "nothing. Create an empty database, and name that one."
            )


def load(login: Login, file: Path) -> None:
    """All of a dump or none of it. The login becomes the owner, whoever that was before."""
    _prepare(login)
    command, env = _client("pg_restore", login)
    contents = _run([command[0], "--list", str(file)], env).decode().splitlines()
    wanted = file.with_suffix(".list")
    wanted.write_text("".join(f"{line}\n" for line in contents if not _OF_THE_SERVER.match(line)))
    _run([*command, "--no-owner", "--single-transaction", f"--use-list={wanted}", str(file)], env)
    with psycopg.connect(**login, autocommit=True) as database:
        # Only now, or the tables that must never be rewritten would have got these rights too.
        database.execute(
            f"ALTER DEFAULT PRIVILEGES GRANT SELECT, INSERT, UPDATE, DELETE ON TABLES TO {APP_ROLE}"
        )
        database.execute("ANALYZE")


def _prepare(login: Login) -> None:
    """What the first migrations do outside the tables."""
    with psycopg.connect(**login, autocommit=True) as database:
        steps = ["CREATE EXTENSION IF NOT EXISTS vector"]
        if not database.execute("SELECT 1 FROM pg_roles WHERE rolname = %s", [APP_ROLE]).fetchone():
            steps += [f"CREATE ROLE {APP_ROLE} NOLOGIN", f"GRANT {APP_ROLE} TO CURRENT_USER"]
        try:
            for step in steps:
                database.execute(step)
        except psycopg.errors.InsufficientPrivilege:
            statements = "; ".join(steps).replace("CURRENT_USER", f'"{database.info.user}"')
            raise CommandFailed(
                f"As a superuser, in the database {database.info.dbname}, first run: {statements};"
            ) from None


def _client(program: str, login: Login) -> tuple[list[str], dict[str, str]]:
    """The password stays off the command line, which every user can read."""
    keywords, env = dict(login), dict(os.environ)
    if password := keywords.pop("password", None):
        env["PGPASSWORD"] = str(password)
    path = Binaries.current().fetch().bin / program
    return [str(path), "--no-password", f"--dbname={make_conninfo(**keywords)}"], env


def _run(command: list[str], env: dict[str, str]) -> bytes:
    result = subprocess.run(command, env=env, stdin=subprocess.DEVNULL, capture_output=True)
    if result.returncode:
        raise _failure("Could not load the dump, so nothing was restored", result.stderr)
    return result.stdout


def _failure(summary: str, errors: bytes) -> CommandFailed:
    lines = without_passwords(errors.decode(errors="replace")).splitlines()
    return CommandFailed("\n  ".join([f"{summary}:", *(line[:300] for line in lines[:4])]))
