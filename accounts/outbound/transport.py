"""An HTTP transport that keeps to the address rules.

A client that is given it ignores proxies, which would resolve names anew.
"""

import asyncio
import socket
import ssl
from functools import cache
from ipaddress import ip_address

import httpx2

from accounts.outbound.addresses import PRIVATE, allowed_networks, is_permitted

REDIRECTED = "The address answered with a redirect, which is never followed. Give the final one."
_MAX_REPLY_BYTES = 2_000_000


class Blocked(Exception):
    """Its message is fit to show to a user."""

    def __init__(self, cause: str, *, was_sent: bool) -> None:
        super().__init__(cause)
        self.was_sent = was_sent


async def resolve(host: str) -> list[str]:
    found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(each[4][0]) for each in found))


class GuardedTransport(httpx2.AsyncHTTPTransport):
    """Connects to the very address that it checked, so a name cannot change in between."""

    def __init__(self) -> None:
        super().__init__(verify=trusted_authorities())

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        host = request.url.raw_host.decode()
        try:
            addresses = await resolve(host)
        except (OSError, UnicodeError) as error:
            raise httpx2.ConnectError("The name did not resolve.") from error
        allowed = allowed_networks()
        permitted = [each for each in addresses if is_permitted(ip_address(each), allowed)]
        if not permitted:
            raise Blocked(PRIVATE, was_sent=False)
        for address in permitted[:-1]:
            try:
                return await self._send(request, address, host)
            except (httpx2.ConnectError, httpx2.ConnectTimeout):
                continue
        return await self._send(request, permitted[-1], host)

    async def _send(self, request: httpx2.Request, address: str, host: str) -> httpx2.Response:
        pinned = httpx2.Request(
            request.method,
            request.url.copy_with(host=address),
            headers={**request.headers, "accept-encoding": "identity"},
            stream=request.stream,
            # The certificate is still checked against the name.
            extensions={**request.extensions, "sni_hostname": host},
        )
        response = await super().handle_async_request(pinned)
        body = bytearray()
        try:
            async for chunk in response.aiter_raw():
                body += chunk
                if len(body) > _MAX_REPLY_BYTES:
                    raise Blocked("The reply was over 2 MB.", was_sent=True)
        finally:
            await response.aclose()
        # Never unpacked, since a small body can unpack to any size.
        response.headers.pop("content-encoding", None)
        return httpx2.Response(response.status_code, headers=response.headers, content=bytes(body))


@cache
def trusted_authorities() -> ssl.SSLContext:
    return httpx2.create_ssl_context()
