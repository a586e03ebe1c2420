"""What the launcher tells the person at the terminal."""

import contextlib
import os
import re
import sys
from urllib.parse import unquote

_PASSWORD_IN_URL = re.compile(r"://[^:/@\s]*:(\S+)@|[?&]password=([^&\s]+)")
_SECRET_URLS = ("DATABASE_URL", "DATABASE_OWNER_URL", "REDIS_URL", "TRADEHELM_CONDA_CHANNEL")


def say(message: str) -> None:
    # The terminal may be gone, which must not keep us from stopping the children.
    with contextlib.suppress(OSError):
        print(message, file=sys.stderr, flush=True)


def without_passwords(text: str) -> str:
    """Mask the passwords of the configured URLs, which libraries sometimes quote in errors."""
    for name in _SECRET_URLS:
        for match in _PASSWORD_IN_URL.finditer(os.environ.get(name, "")):
            password = match[1] or match[2]
            text = text.replace(password, "***").replace(unquote(password), "***")
    return text
