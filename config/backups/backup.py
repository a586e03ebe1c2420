"""The `backup` command."""

import argparse
import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from config.backups import archive, dumps
from config.errors import CommandFailed
from config.home import KEY_VARIABLES, Home
from config.launcher import database_roles, external
from config.launcher.roles import application_environment
from config.launcher.schema import known_migrations
from config.launcher.servers import local_servers, run_command
from config.launcher.signals import interrupt_on_stop_signals
from config.launcher.supervisor import supervising
from config.launcher.terminal import say


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="backup",
        description="Save the database and its keys in one file, and print the file's path. "
        "Tradehelm may be running or stopped.",
    )
    parser.add_argument(
        "file",
        nargs="?",
        type=Path,
        help="a new file, or a folder for it; default: the folder `backups` in the home",
    )
    chosen = parser.parse_args(argv).file
    interrupt_on_stop_signals()
    home = Home.current()
    with _database_running(home):
        _require_keys(home)
        file = _destination(chosen or home.folder("backups"))
        migrations = back_up(home, file)
        print(file)
        if known_migrations() <= migrations:
            _try_keys(home, file)
        else:
            say("The keys were not tried, because the database is behind this version.")
    size = file.stat().st_size / 1e6
    say(f"Saved {size:,.1f} MB. The file holds the keys to the stored secrets: keep it private.")
    return 0


def back_up(home: Home, file: Path) -> set[str]:
    """Gives the migrations that the saved database has had."""
    made_at = datetime.now(UTC)
    with archive.writing(file) as contents:
        with archive.open_dump(contents) as out:
            migrations = dumps.dump(dumps.owner_login(home), out)
        for name in KEY_VARIABLES:
            contents.writestr(name, home.key_in_force(name))
        manifest = archive.Manifest(made_at=made_at, migrations=sorted(migrations))
        contents.writestr(archive.MANIFEST, manifest.model_dump_json(indent=2))
    return migrations


def timestamp() -> str:
    return f"{datetime.now(UTC):%Y%m%dT%H%M%SZ}"


def _require_keys(home: Home) -> None:
    """A backup made without the roles' settings would look whole, and open no secret."""
    if not home.key_in_force("encryption_keys"):
        raise CommandFailed(
            f"TRADEHELM_ENCRYPTION_KEYS is not set, and {home.path} has no encryption_keys, so the "
            "backup could open no stored secret. Run it with the settings that Tradehelm has."
        )


def _try_keys(home: Home, file: Path) -> None:
    """After saving, since one secret under a lost key must not cost the backup of all else."""
    run_command(
        ["reencrypt", "--check"],
        application_environment(home) | {"TRADEHELM_DATABASE_ROLE": "owner"},
        failure=f"{file} is saved, but its keys failed their check. Does this command have the "
        "settings that Tradehelm has? The check said",
    )


def _destination(chosen: Path) -> Path:
    file = chosen.absolute()
    if file.is_dir():
        file /= f"tradehelm-{timestamp()}.zip"
    if os.path.lexists(file):
        raise CommandFailed(f"{file} exists, and a backup overwrites nothing. Choose another name.")
    return file


@contextmanager
def _database_running(home: Home) -> Iterator[None]:
    if variable := external.owner_variable():
        external.check_database(variable)
        yield
    elif not home.has_database():
        raise CommandFailed(
            f"There is no database in {home.path}. Set TRADEHELM_HOME to the home to back up."
        )
    elif database_roles.accepts_connections(home):
        yield
    else:
        with supervising(home) as supervisor, local_servers(supervisor, valkey=False):
            yield
