"""A backup file: a zip of a PostgreSQL dump, the keys that open its secrets, and a manifest."""

import os
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from pydantic import AwareDatetime, BaseModel, ValidationError

from config.errors import CommandFailed
from config.home import KEY_VARIABLES
from config.launcher.schema import from_a_newer_version

FORMAT = 1
DUMP = "database.dump"
MANIFEST = "manifest.json"


class _AnyManifest(BaseModel):
    format: int


class Manifest(_AnyManifest):
    format: int = FORMAT
    made_at: AwareDatetime
    migrations: list[str]


@contextmanager
def writing(file: Path) -> Iterator[zipfile.ZipFile]:
    """Only its owner can read the file, which gets its name once it is whole and on disk."""
    try:
        with tempfile.TemporaryDirectory(dir=file.parent, prefix=".backup-") as folder:
            draft = Path(folder, "draft")
            draft.touch(0o600)
            with draft.open("wb") as out:
                # The dump is compressed already.
                with zipfile.ZipFile(out, "w", zipfile.ZIP_STORED) as archive:
                    yield archive
                out.flush()
                os.fsync(out.fileno())
            draft.rename(file)
        sync_folder(file.parent)
    except OSError as error:
        raise CommandFailed(f"Cannot write the backup {file}: {error.strerror}.") from error


def open_dump(archive: zipfile.ZipFile) -> IO[bytes]:
    return archive.open(DUMP, "w", force_zip64=True)


def read(file: Path) -> tuple[Manifest, dict[str, str]]:
    """Its manifest and its keys, once every byte has been checked."""
    try:
        with file.open("rb") as source:
            manifest, keys = _checked_contents(source)
    except OSError as error:
        raise CommandFailed(f"Cannot read {file}: {error.strerror}.") from error
    except _Damaged as damage:
        raise CommandFailed(
            f"{file} is damaged, or is not a Tradehelm backup. Use another copy."
        ) from damage
    if manifest is None or from_a_newer_version(manifest.migrations):
        raise CommandFailed(f"A newer version of Tradehelm made {file}. Restore it with that one.")
    return manifest, keys


def extract_dump(file: Path, folder: Path) -> Path:
    with zipfile.ZipFile(file) as archive:
        return Path(archive.extract(DUMP, folder))


def sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


class _Damaged(Exception):
    pass


def _checked_contents(source: IO[bytes]) -> tuple[Manifest | None, dict[str, str]]:
    """There is no manifest if the format is a later one."""
    try:
        with zipfile.ZipFile(source) as archive:
            if archive.testzip():
                raise _Damaged
            text = archive.read(MANIFEST)
            if _AnyManifest.model_validate_json(text).format > FORMAT:
                return None, {}
            archive.getinfo(DUMP)
            keys = {name: archive.read(name).decode().strip() for name in KEY_VARIABLES}
            return Manifest.model_validate_json(text), keys
    # What zipfile raises depends on which byte is wrong.
    except (
        *(zipfile.BadZipFile, zlib.error, ValidationError),
        *(KeyError, ValueError, EOFError, RuntimeError, OSError),
    ) as error:
        raise _Damaged from error
