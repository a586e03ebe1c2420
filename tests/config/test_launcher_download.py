"""Fetching the servers, from a channel on loopback."""

import hashlib
import io
import json
import signal
import socket
import tarfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from config.errors import CommandFailed
from config.launcher.binaries import PACKAGES, Binaries
from tests.stack import Stack, is_alive


def publish_packages(channel):
    index = {}
    for name in (spec.split()[0] for spec in PACKAGES):
        record = {"name": name, "version": "18.0", "build": "0", "build_number": 0}
        record |= {"depends": [], "subdir": "noarch"}
        contents = {"info/index.json": json.dumps(record), "info/files": f"bin/{name}\n"}
        file = channel / "noarch" / f"{name}-18.0-0.tar.bz2"
        with tarfile.open(file, "w:bz2") as archive:
            for path, text in (contents | {f"bin/{name}": name}).items():
                entry = tarfile.TarInfo(path)
                entry.size = len(text)
                archive.addfile(entry, io.BytesIO(text.encode()))
        data = file.read_bytes()
        index[file.name] = record | {"size": len(data), "sha256": hashlib.sha256(data).hexdigest()}
    pins = (f"noarch/{name} {each['size']} {each['sha256']}\n" for name, each in index.items())
    (channel.parent / "pins.txt").write_text("".join(pins))
    (channel / "noarch/repodata.json").write_text(json.dumps({"packages": index}))


@pytest.fixture
def channel(tmp_path):
    folder = tmp_path / "channel"
    (folder / "noarch").mkdir(parents=True)
    publish_packages(folder)
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield folder, variables(tmp_path, server.server_port)
        server.shutdown()


def variables(tmp_path, port):
    return {
        "TRADEHELM_CACHE": str(tmp_path / "cache"),
        "TRADEHELM_CONDA_CHANNEL": f"http://127.0.0.1:{port}/channel",
        "no_proxy": "127.0.0.1",
    }


def aimed_at(env, pins, monkeypatch):
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr("config.launcher.binaries.PINS", pins)
    return Binaries.current()


def test_a_package_that_differs_from_its_pin_is_refused(channel, tmp_path, monkeypatch):
    folder, env = channel
    other = (folder / "noarch/postgresql-18.0-0.tar.bz2").read_bytes()
    (folder / "noarch/pgvector-18.0-0.tar.bz2").write_bytes(other)
    with pytest.raises(CommandFailed, match=r"(?i)hash|checksum|sha256"):
        aimed_at(env, tmp_path / "pins.txt", monkeypatch).fetch()


def test_a_platform_without_pins_asks_the_index(channel, tmp_path, monkeypatch):
    binaries = aimed_at(channel[1], tmp_path / "none.txt", monkeypatch)
    assert (binaries.fetch().bin / "pgvector").read_text() == "pgvector"


def test_a_failed_download_says_what_to_do_and_the_next_try_recovers(
    channel, tmp_path, monkeypatch
):
    folder, env = channel
    package = folder / "noarch/pgvector-18.0-0.tar.bz2"
    withheld = package.rename(tmp_path / "withheld")

    stack = Stack(tmp_path / "home", env).launch()

    assert stack.process.wait(60) == 1
    assert "Could not download the servers" in stack.output
    assert "run the command again" in stack.output
    assert "Traceback" not in stack.output
    assert not Binaries(tmp_path / "cache").is_fetched()

    binaries = aimed_at(env, tmp_path / "pins.txt", monkeypatch)
    with pytest.raises(CommandFailed, match="Could not download"):
        binaries.fetch()
    withheld.rename(package)
    assert (binaries.fetch().bin / "pgvector").read_text() == "pgvector"

    package.unlink()
    assert binaries.fetch().is_fetched()


def test_a_stalled_download_can_be_stopped(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        silent.settimeout(60)
        stack = Stack(tmp_path / "home", variables(tmp_path, silent.getsockname()[1])).launch()
        with silent.accept()[0]:
            (download,) = stack.descendants()
            assert stack.stop(signal.SIGTERM) == 0
    assert not is_alive(download)
