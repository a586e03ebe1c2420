import json
from collections.abc import Iterable


def untrusted(parts: Iterable[str]) -> str:
    """On one line and with no angle bracket, so it cannot close its tag or forge a fact."""
    text = " ".join(" | ".join(parts).split()).replace("<", "(").replace(">", ")")
    return f"<untrusted>{json.dumps(text, ensure_ascii=False)}</untrusted>"
