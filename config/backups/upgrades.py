"""What happens before `migrate` changes a database that is in use."""

import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from config.errors import CommandFailed
from config.home import Home
from config.launcher.schema import refuse_other_versions
from config.launcher.terminal import say

if TYPE_CHECKING:
    from django.apps import AppConfig


def guard_migrations() -> None:
    from django.db.models.signals import pre_migrate

    pre_migrate.connect(_before_migrating)


def made_before_upgrades(home: Home) -> set[Path]:
    return set(home.path.glob("backups/before-upgrade-*.zip"))


def _before_migrating(sender: "AppConfig", plan: Sequence[object], **details: Any) -> None:
    if sender.label != "accounts":  # Django sends it once for each app.
        return
    from django.db import connection
    from django.db.migrations.recorder import MigrationRecorder

    applied = sorted(".".join(key) for key in MigrationRecorder(connection).applied_migrations())
    refuse_other_versions(applied)
    if plan and applied:
        _back_up_local_database(applied)


def _back_up_local_database(applied: list[str]) -> None:
    from config.backups.backup import back_up, timestamp
    from config.launcher.external import owner_variable

    if owner_variable():
        return
    home = Home.current()
    ending = f"-{zlib.crc32(' '.join(applied).encode()):08x}.zip"
    file = home.folder("backups") / f"before-upgrade-{timestamp()}{ending}"
    try:
        back_up(home, file)
    except CommandFailed as failure:
        raise CommandFailed(f"{failure}\nWithout a backup, nothing was migrated.") from failure
    say(f"Backed up to {file}")
    # One for each schema, or an upgrade that fails at every restart would fill the disk.
    for earlier in made_before_upgrades(home) - {file}:
        if earlier.name.endswith(ending):
            earlier.unlink()
