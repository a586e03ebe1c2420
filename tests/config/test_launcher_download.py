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
    binaries = Binaries(tmp_path / "cache")
    assert not binaries.is_fetched()

    withheld.rename(package)
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    assert (binaries.fetch().bin / "pgvector").read_text() == "pgvector"

    (folder / "noarch/repodata.json").unlink()
    assert binaries.fetch().is_fetched()


def test_a_stalled_download_can_be_stopped(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        silent.settimeout(60)
        stack = Stack(tmp_path / "home", variables(tmp_path, silent.getsockname()[1])).launch()
        with silent.accept()[0]:
            (download,) = stack.descendants()
            assert stack.stop(signal.SIGTERM) == 0
    assert not is_alive(download)
