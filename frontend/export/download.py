"""The zip is written to a private temporary file, and sent as it grows.

So the first byte leaves at once, and a slow download holds no transaction open.
"""

import io
import os
import tempfile
import threading
import time
import weakref
from collections.abc import Iterator
from concurrent.futures import Future
from typing import IO, Any, cast
from uuid import UUID

from django.db import connection, transaction
from django.http import HttpRequest, StreamingHttpResponse
from django.utils import timezone
from django.utils.http import content_disposition_header

from accounts import audit
from accounts.access import Actor, Permission
from accounts.errors import Conflict
from accounts.locks import try_request_lock
from accounts.tenancy import enter_workspace
from frontend.export.archive import write_archive
from market.exporting import streamed

_BLOCK_BYTES = 1 << 20
_POLL_SECONDS = 0.05


def export_workspace(request: HttpRequest, actor: Actor) -> StreamingHttpResponse:
    actor.require(Permission.EXPORT)
    actor.require(Permission.READ)
    spool = _Spool()
    threading.Thread(target=_write, args=(actor.workspace_id, spool), daemon=True).start()
    spool.begun.result()
    audit.record(actor, "workspace.export", "Exported the workspace")
    name = f"tradehelm-export-{timezone.now():%Y-%m-%d}.zip"
    headers = {
        "Content-Type": "application/zip",
        "Content-Disposition": content_disposition_header(True, name) or "attachment",
    }
    return streamed(request, spool.blocks(), headers)


class _Spool(io.RawIOBase):
    """It cannot seek, so the zip's writer never changes what has been sent."""

    def __init__(self) -> None:
        self.begun: Future[None] = Future()
        self.ended: Future[None] = Future()
        self._is_wanted = True
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def write(self, data: Any) -> int:
        if not self._is_wanted:
            raise ConnectionAbortedError("The download was broken off.")
        return self._file.write(data)

    def finish(self) -> None:
        self._file.flush()

    def blocks(self) -> Iterator[bytes]:
        sent = 0
        try:
            while True:
                has_ended = self.ended.done()
                if block := os.pread(self._file.fileno(), _BLOCK_BYTES, sent):
                    sent += len(block)
                    yield block
                elif has_ended:
                    # A failure breaks the transfer off, rather than end it short.
                    return self.ended.result()
                else:
                    time.sleep(_POLL_SECONDS)
        finally:
            self._is_wanted = False


def _write(workspace_id: UUID, spool: _Spool) -> None:
    try:
        with transaction.atomic():
            with connection.cursor() as cursor:
                # Every table as of one moment, while trading goes on.
                cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            enter_workspace(workspace_id)
            if not try_request_lock(f"export {workspace_id}"):
                raise Conflict("An export of this workspace is under way. Wait until it has ended.")
            spool.begun.set_result(None)
            write_archive(workspace_id, cast(IO[bytes], spool))
        spool.finish()
        spool.ended.set_result(None)
    except Exception as error:
        (spool.ended if spool.begun.done() else spool.begun).set_exception(error)
    finally:
        connection.close()
