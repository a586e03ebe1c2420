"""Confine this process, then answer the host's requests until it hangs up."""

import json
import os
import sys
from typing import Any, BinaryIO

from agents.sandbox.guest.confine import confine
from agents.sandbox.guest.kernel import call
from agents.sandbox.guest.runner import Runner
from agents.sandbox.guest.wire import HEADER, frame


def serve(request_fd: int, reply_fd: int) -> None:
    requests, replies = os.fdopen(request_fd, "rb"), os.fdopen(reply_fd, "wb")
    output = sys.stderr = sys.stdout = open(  # noqa: SIM115
        1, "w", encoding="utf-8", errors="backslashreplace", closefd=False
    )

    def send(message: dict[str, Any]) -> None:
        if not output.closed:
            output.flush()
        replies.write(frame(message))
        replies.flush()

    policy, _ = _receive(requests)
    core = call("sched_getcpu") if sys.platform == "linux" else None
    confine(policy)
    runner = Runner(send)
    send({"core": core})
    while True:
        runner.handle(*_receive(requests))


def _receive(requests: BinaryIO) -> tuple[dict[str, Any], bytes]:
    header = requests.read(HEADER.size)
    if len(header) < HEADER.size:
        os._exit(0)
    text_size, blob_size = HEADER.unpack(header)
    return json.loads(requests.read(text_size).decode()), requests.read(blob_size)
