"""What the contract suite needs of a stand-in, and the loopback HTTP server under most of them."""

import json
import socket
import threading
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

from tests.brokers.standins.floor import Floor


class StandIn:
    """A context manager. Its broker has a demo account with 100,000 in cash, on `floor`."""

    slug: str
    floor: Floor
    # Our spelling, which is the floor's too, of a symbol priced in the account's currency.
    symbol: str
    # An order for this much, or for half of it, is valid and worth less than 5,000.
    quantity: Decimal
    # The `Offer.id` of the account on `floor`.
    account_id: str

    def environment(self):
        """The operator's settings that aim every address of the adapter here."""
        raise NotImplementedError

    def grant(self):
        """New, working secrets, as linking would give. It ends a revocation."""
        raise NotImplementedError

    def secrets_in_use(self):
        """Every secret string that it has issued or been given, none of which may leak."""
        raise NotImplementedError


class MemoryVault:
    def __init__(self, secrets):
        self._secrets, self._lock = secrets, threading.Lock()

    def read(self):
        return dict(self._secrets)

    def renew(self, spent, refresh):
        with self._lock:
            if self._secrets == spent:
                self._secrets = refresh(self.read())
            return self.read()


class Request(NamedTuple):
    method: str
    path: str
    raw_query: str
    headers: object
    body: bytes

    @property
    def query(self):
        return dict(parse_qsl(self.raw_query))

    @property
    def form(self):
        return dict(parse_qsl(self.body.decode()))

    @property
    def json(self):
        return json.loads(self.body or "null", parse_float=Decimal)


class Reply(NamedTuple):
    """A body of text is a page, and any other is JSON."""

    status: int
    body: object = None
    headers: dict | None = None


class HttpServer:
    """`answer` gives a `Reply` to a `Request`, or None to drop the connection."""

    def __init__(self, answer):
        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def respond(self):
                address = urlsplit(self.path)
                sent = self.rfile.read(int(self.headers.get("Content-Length") or 0))
                reply = answer(
                    Request(self.command, address.path, address.query, self.headers, sent)
                )
                if reply is None:
                    self.close_connection = True
                    self.connection.shutdown(socket.SHUT_RDWR)
                    return
                is_page = isinstance(reply.body, str)
                text = reply.body if is_page else json.dumps(reply.body, default=float)
                body = b"" if reply.body is None else text.encode()
                self.send_response(reply.status)
                self.send_header("Content-Type", "text/html" if is_page else "application/json")
                for name, value in {"Content-Length": len(body), **(reply.headers or {})}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(body)

            do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = respond

            def log_message(self, *arguments):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._server.shutdown()
        self._server.server_close()
