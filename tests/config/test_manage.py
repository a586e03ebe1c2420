"""manage.py's own job, in a tiny checkout whose one package is a local wheel."""

import hashlib
import os
import shutil
import subprocess
import sys
import zipfile

import pytest

from config.environment import SOURCE_ROOT

CLI = """
import sys, pinned
def main():
    print(pinned.VERSION, sys.prefix, *sys.argv[1:])
"""


class Checkout:
    def __init__(self, path):
        self.path = path
        (path / "config").mkdir(parents=True)
        (path / "config/cli.py").write_text(CLI)
        shutil.copy(SOURCE_ROOT / "manage.py", path)

    def pin(self, version, *, digest=None):
        wheel = self.path / f"pinned-{version}-py3-none-any.whl"
        info = f"pinned-{version}.dist-info"
        with zipfile.ZipFile(wheel, "w") as archive:
            archive.writestr("pinned.py", f"VERSION = {version}")
            archive.writestr(
                f"{info}/METADATA", f"Metadata-Version: 2.1\nName: pinned\nVersion: {version}\n"
            )
            archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
            archive.writestr(f"{info}/RECORD", "pinned.py,,\n")
        digest = digest or hashlib.sha256(wheel.read_bytes()).hexdigest()
        (self.path / "requirements.txt").write_text(f"pinned=={version} --hash=sha256:{digest}\n")

    def start(self):
        return subprocess.Popen(
            [sys.executable, self.path / "manage.py", "example"],
            env={**os.environ, "PIP_NO_INDEX": "1", "PIP_FIND_LINKS": self.path.as_uri()},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def run(self):
        return self.start().communicate()


@pytest.fixture
def checkout(tmp_path):
    return Checkout(tmp_path / "a checkout")


def test_the_environment_is_made_once_and_follows_the_pins(checkout):
    checkout.pin(1)
    venv = checkout.path / ".venv"

    racers = [checkout.start(), checkout.start()]
    outputs, progress = zip(*(racer.communicate() for racer in racers), strict=True)
    assert outputs == (f"1 {venv} example\n",) * 2
    assert "".join(progress).count("Installing the packages") == 1
    assert list(venv.glob("lib/*/site-packages/__pycache__/pinned.*.pyc"))
    assert checkout.run() == (f"1 {venv} example\n", "")

    checkout.pin(2, digest="0" * 64)
    output, message = checkout.run()
    assert output == ""
    assert "Could not install the Python packages" in message
    assert "Traceback" not in message

    checkout.pin(2)
    output, progress = checkout.run()
    assert output == f"2 {venv} example\n"
    assert "Creating" not in progress


def test_an_interrupted_install_is_finished_after_a_move(checkout, tmp_path):
    checkout.pin(1)
    with checkout.start() as first:
        assert any("Installing the packages" in line for line in first.stderr)
        first.terminate()
        assert "Run the command again" in first.stderr.read()
    checkout.path = checkout.path.rename(tmp_path / "moved")

    output, progress = checkout.run()

    assert output == f"1 {checkout.path / '.venv'} example\n"
    assert "Creating" in progress
