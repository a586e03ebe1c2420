"""Pins the servers' packages to the newest: `python -m config.launcher.pin_servers`.

It writes the file for the platform that it runs on.
"""

import asyncio
import tempfile
from pathlib import Path

import rattler

from config.launcher.binaries import PACKAGES, PINS
from config.launcher.download import solve

# So that the pins also suit hosts that are older than this one.
_OLDEST = {"__glibc": "2.28", "__linux": "4.18", "__osx": "11.0"}


def main() -> None:
    host = [each.into_generic() for each in rattler.VirtualPackage.detect()]
    oldest = [
        rattler.GenericVirtualPackage(
            each.name,
            rattler.Version(_OLDEST.get(each.name.normalized, "0")),
            rattler.BuildString("0"),
        )
        for each in host
        if each.name.normalized in (*_OLDEST, "__unix")
    ]
    with tempfile.TemporaryDirectory() as folder:
        records = asyncio.run(solve(PACKAGES, Path(folder), rattler.Client(), oldest))
    lines = [f"{r.subdir}/{r.file_name} {r.size} {(r.sha256 or b'').hex()}\n" for r in records]
    PINS.write_text("".join(sorted(lines)))


if __name__ == "__main__":
    main()
