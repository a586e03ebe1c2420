"""The HTTP client under a provider's SDK."""

import asyncio
import socket
import ssl
from functools import cache
from ipaddress import ip_address

import httpx2

from agents.llm.addresses import PRIVATE, is_permitted
from agents.llm.chat_model import ChatModel
from agents.llm.errors import ProviderUnavailable
from agents.llm.operator import allowed_networks

_MAX_REPLY_BYTES = 2_000_000
_TENANT_HEADERS = {
    *("host", "accept", "content-type", "content-length", "user-agent"),
    *("anthropic-version", "anthropic-beta"),
}


def http_client(model: ChatModel, api_key: str) -> httpx2.AsyncClient:
    async def send_only_the_tenants(request: httpx2.Request) -> None:
        # The SDKs add the operator's organisation and custom headers from the environment.
        own = {"authorization": f"Bearer {api_key}", "x-api-key": api_key} if api_key else {}
        for name in set(request.headers) - _TENANT_HEADERS:
            if name in own:
                request.headers[name] = own[name]
            else:
                del request.headers[name]

    return httpx2.AsyncClient(
        verify=_trusted_authorities(),
        # With a transport of our own the client ignores proxies, which would resolve names anew.
        transport=_GuardedTransport(verify=_trusted_authorities()) if model.is_guarded else None,
        event_hooks={
            "request": [] if model.is_operators else [send_only_the_tenants],
            "response": [_refuse_redirect],
        },
    )


async def resolve(host: str) -> list[str]:
    found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(each[4][0]) for each in found))


class _GuardedTransport(httpx2.AsyncHTTPTransport):
    """Connects to the very address that it checked, so a name cannot change in between."""

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        host = request.url.raw_host.decode()
        try:
            addresses = await resolve(host)
        except (OSError, UnicodeError) as error:
            raise httpx2.ConnectError("The name did not resolve.") from error
        allowed = allowed_networks()
        permitted = [each for each in addresses if is_permitted(ip_address(each), allowed)]
        if not permitted:
            raise ProviderUnavailable(PRIVATE)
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
                    raise ProviderUnavailable("The reply was over 2 MB.", maybe_billed=True)
        finally:
            await response.aclose()
        # Never unpacked, since a small body can unpack to any size.
        response.headers.pop("content-encoding", None)
        return httpx2.Response(response.status_code, headers=response.headers, content=bytes(body))


async def _refuse_redirect(response: httpx2.Response) -> None:
    if 300 <= response.status_code < 400:
        raise ProviderUnavailable(
            "The address answered with a redirect, which is never followed. Give the final address."
        )


@cache
def _trusted_authorities() -> ssl.SSLContext:
    return httpx2.create_ssl_context()
