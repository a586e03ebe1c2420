"""One bounded log file for each role."""

import contextlib
import os
import shutil
from typing import IO

from config.home import Home
from config.launcher.terminal import without_passwords

LIMIT_BYTES = 5_000_000
EXCERPT_LINES = 12


class Log:
    """Children append to the file themselves, so they never block on the launcher."""

    def __init__(self, home: Home, role: str) -> None:
        self.path = home.folder("logs") / f"{role}.log"
        self._latest_start = 0

    def open_for_child(self) -> IO[bytes]:
        self.rotate_if_full()
        file = self.path.open("ab")
        self._latest_start = file.tell()
        return file

    def rotate_if_full(self) -> None:
        with contextlib.suppress(OSError):
            if self.path.stat().st_size <= LIMIT_BYTES:
                return
            try:
                with (
                    self.path.open("rb") as full,
                    self.path.with_suffix(".log.1").open("wb") as old,
                ):
                    full.seek(-LIMIT_BYTES, os.SEEK_END)
                    shutil.copyfileobj(full, old)
            finally:
                os.truncate(self.path, 0)
                self._latest_start = 0

    def excerpt(self) -> str:
        """The last that the latest child wrote, less the frames of any traceback."""
        text = self.path.read_bytes()[self._latest_start :].decode(errors="replace")
        lines = [line for line in text.splitlines() if line and not line.startswith(_FRAME_STARTS)]
        shown = [f"  {without_passwords(line)}" for line in lines[-EXCERPT_LINES:]]
        return "\n".join([*shown, f"The whole log is {self.path}"])


_FRAME_STARTS = ("  ", "Traceback (most recent", "During handling of", "The above exception")
