"""`vendor`: fetch the pinned browser libraries again, with their licences. It needs npm."""

import argparse
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path, PurePosixPath

from config.commands.vendor_editor import bundle_codemirror
from config.environment import SOURCE_ROOT
from config.errors import CommandFailed

VENDOR = SOURCE_ROOT / "frontend" / "static" / "vendor"
# Each folder's package, and the file that pages load from it.
PACKAGES = {
    "htmx": ("htmx.org@2.0.11", "dist/htmx.min.js"),
    "lightweight-charts": (
        "lightweight-charts@5.4.0",
        "dist/lightweight-charts.standalone.production.js",
    ),
    "inter": ("@fontsource-variable/inter@5.3.2", "files/inter-latin-wght-normal.woff2"),
}


def main(argv: list[str]) -> int:
    argparse.ArgumentParser(prog="vendor", description=__doc__).parse_args(argv)
    npm = shutil.which("npm")
    if npm is None:
        raise CommandFailed("Rebuilding the browser libraries needs npm. Install Node.js first.")
    for name, (package, file) in PACKAGES.items():
        _replace(name, _fetch(npm, package, (file, "LICENSE")))
        print(package)
    _replace("codemirror", bundle_codemirror(npm))
    print("codemirror")
    return 0


def _replace(name: str, contents: dict[str, bytes]) -> None:
    shutil.rmtree(VENDOR / name, ignore_errors=True)
    (VENDOR / name).mkdir(parents=True)
    for member, data in contents.items():
        (VENDOR / name / PurePosixPath(member).name).write_bytes(data)


def _fetch(npm: str, package: str, members: tuple[str, ...]) -> dict[str, bytes]:
    with tempfile.TemporaryDirectory() as folder:
        packed = subprocess.run([npm, "pack", package], cwd=folder, capture_output=True, text=True)
        if packed.returncode:
            raise CommandFailed(f"npm could not fetch {package}:\n{packed.stderr.strip()}")
        with tarfile.open(next(Path(folder).glob("*.tgz"))) as archive:
            files = {member: archive.extractfile(f"package/{member}") for member in members}
            return {member: file.read() for member, file in files.items() if file}
