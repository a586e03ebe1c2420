from agents.sandbox.untrusted import clean_text

_KEPT_AT_EACH_END = 100_000


class Output:
    """What an agent printed. The start and the end are kept, and the middle is counted."""

    def __init__(self) -> None:
        self.size = 0
        self._head = bytearray()
        self._tail = bytearray()

    def add(self, data: bytes) -> None:
        self.size += len(data)
        room = _KEPT_AT_EACH_END - len(self._head)
        self._head += data[:room]
        self._tail += data[room:]
        del self._tail[:-_KEPT_AT_EACH_END]

    def text(self) -> str:
        dropped = self.size - len(self._head) - len(self._tail)
        gap = f"\n[{dropped:,} bytes of output left out]\n".encode() if dropped else b""
        return clean_text((self._head + gap + self._tail).decode(errors="replace"))
