"""A loopback TLS server of length-prefixed frames, under an authority of its own."""

import ipaddress
import selectors
import socket
import ssl
import threading
import time
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from socketserver import ThreadingTCPServer

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

PEM = serialization.Encoding.PEM
AUTHORITY = x509.Name.from_rfc4514_string("CN=Stand-in authority")


@cache
def _authority_key():
    return ec.generate_private_key(ec.SECP256R1())


def _certificate(subject, key, *extensions):
    builder = x509.CertificateBuilder(
        issuer_name=AUTHORITY,
        subject_name=subject,
        public_key=key.public_key(),
        serial_number=x509.random_serial_number(),
        not_valid_before=datetime(2020, 1, 1, tzinfo=UTC),
        not_valid_after=datetime(2120, 1, 1, tzinfo=UTC),
    )
    issuer = x509.AuthorityKeyIdentifier.from_issuer_public_key(_authority_key().public_key())
    for extension in (issuer, x509.SubjectKeyIdentifier.from_public_key(key.public_key())):
        builder = builder.add_extension(extension, critical=False)
    for extension in extensions:
        builder = builder.add_extension(extension, critical=True)
    return builder.sign(_authority_key(), hashes.SHA256()).public_bytes(PEM)


def certify(folder, address):
    """Writes authority.pem into the folder, and gives a server's context for that IP address."""
    signs = x509.KeyUsage(*[False] * 5, True, True, False, False)
    authority = _certificate(AUTHORITY, _authority_key(), x509.BasicConstraints(True, 0), signs)
    (folder / "authority.pem").write_bytes(authority)
    key = ec.generate_private_key(ec.SECP256R1())
    names = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(address))])
    private = key.private_bytes(
        PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    subject = x509.Name.from_rfc4514_string("CN=Stand-in")
    (folder / "server.pem").write_bytes(private + _certificate(subject, key, names))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "server.pem")
    return context


class Peer:
    def __init__(self, stream):
        self._stream, self._lock = stream, threading.Lock()
        self.is_open, self.idle_seconds = True, 30

    def write(self, data):
        """In pieces that ignore the frames' edges, the first of them inside a length."""
        with self._lock, suppress(OSError):
            self._stream.settimeout(5)
            for piece in (data[:3], data[3:-2], data[-2:]):
                self._stream.sendall(piece)

    def drop(self):
        self.is_open = False
        with suppress(OSError):
            socket.socket.shutdown(self._stream, socket.SHUT_RDWR)

    def frames(self):
        unread, heard_at = b"", time.monotonic()
        with selectors.DefaultSelector() as selector:
            selector.register(self._stream, selectors.EVENT_READ)
            while self.is_open and selector.select(heard_at + self.idle_seconds - time.monotonic()):
                with self._lock, suppress(ssl.SSLWantReadError):
                    self._stream.setblocking(False)
                    if not (data := self._stream.recv(65536)):
                        return
                    unread, heard_at = unread + data, time.monotonic()
                while len(unread) >= (end := 4 + int.from_bytes(unread[:4], "big")):
                    yield unread[4:end]
                    unread = unread[end:]

    def close(self):
        with self._lock:
            self.is_open = False
            self._stream.close()


class TlsServer(ThreadingTCPServer):
    """Calls `serve` with each `Peer`, on a thread of its own."""

    daemon_threads = True

    def __init__(self, context, serve):
        super().__init__(("127.0.0.1", 0), None)
        self._context, self._serve = context, serve
        self.address = f"127.0.0.1:{self.server_address[1]}"

    def finish_request(self, request, client_address):
        request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        request.settimeout(5)
        with suppress(OSError):
            peer = Peer(self._context.wrap_socket(request, server_side=True))
            try:
                self._serve(peer)
            finally:
                peer.close()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()
