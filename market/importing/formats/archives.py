"""Takes a file out of gzip and zip archives, without trusting the sizes that they declare."""

import gzip
import io
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import PurePosixPath
from typing import BinaryIO, cast

from market.importing import limits
from market.importing.errors import (
    PriceFileError,
    check_size,
    empty_file,
    listed,
    quoted,
    shortened,
)
from market.importing.formats.source import scratch_file
from market.importing.report import Outline

GZIP, ZIP, PARQUET = b"\x1f\x8b", b"PK\x03\x04", b"PAR1"
CHUNK_BYTES = 2**20

_SAMPLE_BYTES = 2**16
_TABLE_ENDINGS = (".csv", ".tsv", ".json", ".jsonl", ".xlsx", ".parquet", ".gz", ".zip")
_MAX_LISTED_MEMBERS = 5_000


def start_of(file: BinaryIO) -> bytes:
    file.seek(0)
    start = file.read(_SAMPLE_BYTES)
    file.seek(0)
    return start


def unpack(
    file: BinaryIO, member: str | None, outline: Outline, warnings: list[str], stack: ExitStack
) -> BinaryIO:
    """The result is a zip file only if it is a workbook."""
    check_size(file.seek(0, io.SEEK_END))
    for _ in range(limits.MAX_LAYERS + 1):
        start = start_of(file)
        if not start:
            raise empty_file()
        if start.startswith(GZIP):
            with damage_refused("gzip"):
                file = _measured(cast(BinaryIO, gzip.GzipFile(fileobj=file, mode="rb")), stack)
            continue
        if start.startswith(ZIP):
            with damage_refused("zip"):
                archive = stack.enter_context(zipfile.ZipFile(file))
                if not _is_workbook(archive):
                    chosen = _choose(archive, member, outline, warnings)
                    file, member = _measured(open_member(archive, chosen), stack), None
                    continue
        if member:
            raise PriceFileError("This is no zip archive, so it has no members.", "member")
        return file
    raise PriceFileError(f"The file is packed more than {limits.MAX_LAYERS} times over. Unpack it.")


@contextmanager
def damage_refused(kind: str) -> Iterator[None]:
    try:
        yield
    except PriceFileError:
        raise
    except (OSError, EOFError, ValueError, RuntimeError, zlib.error, zipfile.BadZipFile) as error:
        raise PriceFileError(
            f"The {kind} file is damaged or cut short. Download or pack it again."
        ) from error


def open_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> BinaryIO:
    check_size(member.file_size)
    if member.flag_bits & 1:
        raise PriceFileError("The zip archive has a password. Pack the file without one.")
    # zipfile unpacks the other methods without a bound.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise PriceFileError("The zip archive uses an unusual method. Pack it with Deflate.")
    return cast(BinaryIO, archive.open(member))


def _is_workbook(archive: zipfile.ZipFile) -> bool:
    names = archive.namelist()
    if "xl/workbook.bin" in names or {"mimetype", "content.xml"} <= set(names):
        raise PriceFileError("This kind of spreadsheet is not read. Save it as xlsx or CSV.")
    return "[Content_Types].xml" in names


def _measured(stream: BinaryIO, stack: ExitStack) -> BinaryIO:
    """Unpacks to nowhere first, so that a bomb costs neither memory nor disk."""
    size = 0
    while chunk := stream.read(CHUNK_BYTES):
        size += len(chunk)
        check_size(size)
    if not start_of(stream).startswith((ZIP, PARQUET, GZIP)):
        return stream
    # These are read by jumping about, and each jump would unpack from the start again.
    copy = scratch_file(stack)
    shutil.copyfileobj(stream, copy)
    return copy


def _choose(
    archive: zipfile.ZipFile, wanted: str | None, outline: Outline, warnings: list[str]
) -> zipfile.ZipInfo:
    members = {
        "".join(filter(str.isprintable, member.filename)): member
        for member in archive.infolist()
        if not member.is_dir() and not PurePosixPath(member.filename).name.startswith(".")
    }
    names = list(members)
    if not names:
        raise PriceFileError("The zip archive holds no file.")
    if outline.members and len(names) > 1:
        raise PriceFileError("The archive holds another one with several files. Unpack it.")
    outline.members = outline.members or [name[:255] for name in names[:_MAX_LISTED_MEMBERS]]
    if wanted:
        found = [wanted] if wanted in members else [n for n in names if n.endswith(f"/{wanted}")]
    else:
        found = [name for name in names if name.lower().endswith(_TABLE_ENDINGS)] or names
    if len(found) != 1:
        lack = f"has no single file {quoted(wanted)}" if wanted else "holds several files"
        raise PriceFileError(f"The archive {lack}. Choose a member: {listed(names)}.", "member")
    if len(names) > 1 and not wanted:
        others = [name for name in names if name not in found]
        warnings.append(f"Read {quoted(found[0])} from the archive, and not {listed(others)}.")
    outline.member = outline.member or shortened(PurePosixPath(found[0]).name)
    return members[found[0]]
