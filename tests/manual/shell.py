"""Runs the manual's commands in bash, with curl aimed at a server that the test started."""

import os
import re
import subprocess
import sys
import threading
from contextlib import contextmanager
from wsgiref.simple_server import WSGIRequestHandler, make_server

from django.core.handlers.wsgi import WSGIHandler
from django.db import connections

from config.environment import SOURCE_ROOT
from tests.manual.examples import EXAMPLES

_PRELUDE = f"""set -e
python3() {{ "{sys.executable}" "$@"; }}
curl() {{ command curl -q --fail-with-body --noproxy '*' "$@"; }}
"""
_OUR_ADDRESS = re.compile(r"http://127\.0\.0\.1:8000|https://HOST")


class _Quiet(WSGIRequestHandler):
    def log_message(self, *arguments):
        pass

    def finish(self):
        super().finish()
        connections.close_all()


@contextmanager
def serving():
    """With no worker, so what an example queues stays queued."""
    with make_server("127.0.0.1", 0, WSGIHandler(), handler_class=_Quiet) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def run(command, folder, url=None, **variables):
    """Its output. It runs in `folder`, which looks like a checkout but takes what it writes."""
    for name in ("manage.py", "agents", "market"):
        if not (folder / name).exists():
            (folder / name).symlink_to(SOURCE_ROOT / name)
    if url:
        [api] = {c for each in EXAMPLES for c in each.commands if c.startswith("api() ")}
        command = _OUR_ADDRESS.sub(url, f"{api}\n{command}")
    aims = re.findall(r"curl [^\n]*?(\w+://[^/]+)", command)
    assert len(aims) == command.count("curl "), command
    assert set(aims) <= {url}, command
    done = subprocess.run(
        ["bash", "-c", _PRELUDE + command],
        cwd=folder,
        env=os.environ | variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=240,
    )
    assert done.returncode == 0, f"{command}\n{done.stdout}{done.stderr}"
    return done.stdout
