from typing import NamedTuple

TIMEOUT_SECONDS: float = 10


class Outcome(NamedTuple):
    """Of one attempt to send. The message is for users, and holds no secret."""

    ok: bool
    message: str
