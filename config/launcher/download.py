"""Installs conda packages: `python -m config.launcher.download PREFIX DOWNLOADS PINS SPEC...`.

The specs are solved only if there is no file of pins.
Progress goes to standard error, and the reason for a failure to standard output.
"""

import asyncio
import os
import sys
from collections.abc import Sequence
from pathlib import Path

import rattler
from rattler.networking.middleware import RetryMiddleware

from config.launcher.terminal import say

REQUEST_TIMEOUT_SECONDS = 600


class Progress(rattler.InstallerReporter):
    def __init__(self, records: list[rattler.RepoDataRecord]) -> None:
        self.sizes = {record.name.normalized: record.size or 0 for record in records}
        self.names: dict[int, str] = {}
        self.fetched_bytes = 0
        self.tenths_shown = 0

    def on_populate_cache_start(self, operation: int, package_name: str) -> int:
        self.names[operation] = package_name
        return operation

    def on_populate_cache_complete(self, cache_entry: int) -> None:
        self.fetched_bytes += self.sizes[self.names[cache_entry]]
        total_bytes = sum(self.sizes.values()) or 1
        tenths = 10 * self.fetched_bytes // total_bytes
        if tenths > self.tenths_shown:
            self.tenths_shown = tenths
            say(f"  {self.fetched_bytes / 1e6:.0f} of {total_bytes / 1e6:.0f} MB")


def _channel() -> rattler.Channel:
    return rattler.Channel(os.environ.get("TRADEHELM_CONDA_CHANNEL") or "conda-forge")


def pinned(line: str) -> rattler.RepoDataRecord:
    """From `subdir/name-version-build.conda size sha256`. A download must match that hash."""
    path, size, digest = line.split()
    subdir, file = path.split("/")
    name, version, build = file.removesuffix(".conda").removesuffix(".tar.bz2").rsplit("-", 2)
    package = rattler.PackageRecord(
        name,
        version,
        rattler.BuildString(build),
        0,
        subdir,
        size=int(size),
        sha256=bytes.fromhex(digest),
    )
    channel = _channel().base_url
    return rattler.RepoDataRecord(package, file, f"{channel.rstrip('/')}/{path}", channel)


async def solve(
    specs: list[str],
    index: Path,
    client: rattler.Client,
    host: Sequence[rattler.GenericVirtualPackage | rattler.VirtualPackage],
) -> list[rattler.RepoDataRecord]:
    say("  reading the package index")
    gateway = rattler.Gateway(cache_dir=index, client=client)
    return await rattler.solve([_channel()], specs, gateway=gateway, virtual_packages=host)


async def install(prefix: Path, downloads: Path, pins: Path, specs: list[str]) -> None:
    client = rattler.Client([RetryMiddleware(3)], timeout=REQUEST_TIMEOUT_SECONDS)
    if pins.exists():
        records = [pinned(line) for line in pins.read_text().splitlines()]
    else:
        records = await solve(specs, downloads / "index", client, rattler.VirtualPackage.detect())
    say(f"  downloading {len(records)} packages")
    await rattler.install(
        records,
        prefix,
        cache_dir=downloads / "packages",
        client=client,
        show_progress=False,
        reporter=Progress(records),  # type: ignore[abstract]  # the other hooks are no-ops
    )


def main(prefix: str, downloads: str, pins: str, *specs: str) -> int:
    try:
        asyncio.run(install(Path(prefix), Path(downloads), Path(pins), list(specs)))
    except Exception as error:  # rattler's errors share no base class
        print(" ".join(str(error).split()), flush=True)
        return 1
    return 0


if __name__ == "__main__":
    # Skip the interpreter's shutdown, during which native threads may still call into it.
    os._exit(main(*sys.argv[1:]))
