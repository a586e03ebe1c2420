"""The HTTP client under a provider's SDK."""

import httpx2

from accounts.outbound.transport import REDIRECTED, Blocked, GuardedTransport, trusted_authorities
from agents.llm.chat_model import ChatModel
from agents.llm.errors import ProviderUnavailable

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
        verify=trusted_authorities(),
        transport=_ModelTransport() if model.is_guarded else None,
        event_hooks={
            "request": [] if model.is_operators else [send_only_the_tenants],
            "response": [_refuse_redirect],
        },
    )


class _ModelTransport(GuardedTransport):
    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        try:
            return await super().handle_async_request(request)
        except Blocked as blocked:
            raise ProviderUnavailable(str(blocked), maybe_billed=blocked.was_sent) from None


async def _refuse_redirect(response: httpx2.Response) -> None:
    if 300 <= response.status_code < 400:
        raise ProviderUnavailable(REDIRECTED)
