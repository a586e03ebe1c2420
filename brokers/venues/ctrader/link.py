"""One TLS socket: its frames, its heartbeat, and which reply answers which request."""

import itertools
import selectors
import socket
import ssl
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue

from google.protobuf.message import DecodeError

from brokers.venues import http
from brokers.venues.ctrader.schema import Message, make, name_of, pack, unpack
from brokers.venues.errors import Declined, VenueError

HEARTBEAT_SECONDS = 9.0
TIMEOUT_SECONDS = 10.0
LARGEST_FRAME = 16_000_000


class Link:
    """`hear` gets every message and `lost` the end, both on the reading thread."""

    def __init__(
        self, address: tuple[str, int], hear: Callable[[Message], None], lost: Callable[[], None]
    ) -> None:
        self._hear, self._lost = hear, lost
        self._socket = _dial(address)
        # OpenSSL allows one thread at a time on a connection, even to read and to write.
        self._lock = threading.Lock()
        self._waiting: dict[str, SimpleQueue[Message | VenueError]] = {}
        self._ids = itertools.count(1)
        self._heard_at = time.monotonic()
        self.is_open = True
        threading.Thread(target=self._run, name="ctrader-link", daemon=True).start()

    def exchange(self, request: Message) -> Message:
        """Sends once, and gives the first reply."""
        message_id, sent_at = str(next(self._ids)), time.monotonic()
        replies = self._waiting[message_id] = SimpleQueue()
        try:
            self._write(pack(request, message_id))
            reply = replies.get(timeout=TIMEOUT_SECONDS)
        except Empty:
            # One unanswered request is no reason to cut off the other accounts, but silence is.
            if self._heard_at < sent_at:
                self.close()
            raise VenueError("cTrader did not answer in time") from None
        finally:
            del self._waiting[message_id]
        if isinstance(reply, VenueError):
            raise reply
        return reply

    def close(self) -> None:
        self.is_open = False
        with suppress(OSError):
            # Beneath TLS, which the reading thread may be inside.
            socket.socket.shutdown(self._socket, socket.SHUT_RDWR)

    def _write(self, frame: bytes) -> None:
        with self._lock:
            if not self.is_open:
                raise Declined("The connection to cTrader is down")
            try:
                self._socket.settimeout(TIMEOUT_SECONDS)
                self._socket.sendall(frame)
            except OSError:
                self.close()
                raise VenueError("The connection to cTrader was lost") from None

    def _run(self) -> None:
        try:
            with suppress(OSError, DecodeError, VenueError):
                self._read_until_closed()
        finally:
            with self._lock:
                self.is_open = False
                self._socket.close()
            for replies in self._waiting.copy().values():
                replies.put(VenueError("The connection to cTrader was lost"))
            self._lost()

    def _read_until_closed(self) -> None:
        unread = bytearray()
        beat_at = time.monotonic() + HEARTBEAT_SECONDS
        with selectors.DefaultSelector() as selector:
            selector.register(self._socket, selectors.EVENT_READ)
            while self.is_open:
                if time.monotonic() >= beat_at:
                    self._write(pack(make("ProtoHeartbeatEvent")))
                    beat_at = time.monotonic() + HEARTBEAT_SECONDS
                if selector.select(beat_at - time.monotonic()):
                    unread += self._receive()
                while len(unread) >= 4 and self.is_open:
                    end = 4 + int.from_bytes(unread[:4], "big")
                    if end > LARGEST_FRAME:
                        return
                    if len(unread) < end:
                        break
                    self._deliver(*unpack(bytes(unread[4:end])))
                    del unread[:end]

    def _receive(self) -> bytes:
        with self._lock:
            self._socket.setblocking(False)
            try:
                # More than a TLS record holds, so none of it stays where `select` cannot see.
                data = self._socket.recv(65536)
            except (ssl.SSLWantReadError, ssl.SSLWantWriteError):
                return b""
        if not data:
            raise ConnectionResetError
        self._heard_at = time.monotonic()
        return data

    def _deliver(self, message: Message | None, message_id: str) -> None:
        if message is None or not message.IsInitialized():
            message = VenueError("cTrader sent a reply that cannot be read")
        elif name_of(message) == "ClientDisconnectEvent":
            self.close()
        else:
            self._hear(message)
        if replies := self._waiting.get(message_id):
            replies.put(message)


def _dial(address: tuple[str, int]) -> ssl.SSLSocket:
    try:
        with socket.create_connection(address, TIMEOUT_SECONDS) as plain:
            plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return http.trusted_authorities().wrap_socket(plain, server_hostname=address[0])
    except ssl.SSLCertVerificationError as error:
        raise Declined(f"cTrader's certificate is not trusted: {error.verify_message}") from None
    except OSError:
        raise Declined("cTrader cannot be reached") from None
