"""Frames between host and guest: two lengths, JSON, then raw bytes."""

import json
import struct
from typing import Any

HEADER = struct.Struct("<II")
MAX_STATE_BYTES = 1_000_000
# What agents import to get the library that comes with their code.
INDICATORS_MODULE, AGENTS_MODULE = "custom_indicators", "workspace_agents"


def frame(message: dict[str, Any], blob: bytes = b"") -> bytes:
    text = json.dumps(message).encode()
    return HEADER.pack(len(text), len(blob)) + text + blob
