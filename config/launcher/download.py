"""Installs conda packages: `python -m config.launcher.download PREFIX DOWNLOADS SPEC...`.

Progress goes to standard error, and the reason for a failure to standard output.
"""

import asyncio
import os
import sys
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


async def install(prefix: Path, downloads: Path, specs: list[str]) -> None:
    client = rattler.Client([RetryMiddleware(3)], timeout=REQUEST_TIMEOUT_SECONDS)
    say("  reading the package index")
    records = await rattler.solve(
        [os.environ.get("TRADEHELM_CONDA_CHANNEL") or "conda-forge"],
        specs,
        gateway=rattler.Gateway(cache_dir=downloads / "index", client=client),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    say(f"  downloading {len(records)} packages")
    await rattler.install(
        records,
        prefix,
        cache_dir=downloads / "packages",
        client=client,
        show_progress=False,
        reporter=Progress(records),  # type: ignore[abstract]  # the other hooks are no-ops
    )


def main(prefix: str, downloads: str, *specs: str) -> int:
    try:
        asyncio.run(install(Path(prefix), Path(downloads), list(specs)))
    except Exception as error:  # rattler's errors share no base class
        print(" ".join(str(error).split()), flush=True)
        return 1
    return 0


if __name__ == "__main__":
    # Skip the interpreter's shutdown, during which native threads may still call into it.
    os._exit(main(*sys.argv[1:]))
