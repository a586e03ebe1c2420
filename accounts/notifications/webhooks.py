"""One notification, posted to a tenant's address."""

import asyncio
import json

import httpx2
from django.utils import timezone

from accounts.notifications.models import Notification
from accounts.notifications.outcome import TIMEOUT_SECONDS, Outcome
from accounts.notifications.signing import signature
from accounts.outbound.transport import REDIRECTED, Blocked, GuardedTransport


def send(address: str, secret: str, notification: Notification) -> Outcome:
    message_id, timestamp = str(notification.id), int(timezone.now().timestamp())
    body = json.dumps(
        {
            "id": message_id,
            "type": notification.kind,
            "timestamp": notification.created_at.isoformat(),
            "workspace": str(notification.workspace_id),
            "title": notification.title,
            "body": notification.body,
            "url": notification.url,
            "data": notification.data,
        }
    ).encode()
    headers = {
        "content-type": "application/json",
        "user-agent": "Tradehelm",
        "webhook-id": message_id,
        "webhook-timestamp": str(timestamp),
        "webhook-signature": signature(secret, message_id, timestamp, body),
    }
    try:
        status = asyncio.run(_post(httpx2.Request("POST", address, headers=headers, content=body)))
    except Blocked as blocked:
        return Outcome(False, str(blocked))
    except TimeoutError:
        return Outcome(False, f"No answer within {TIMEOUT_SECONDS:g} seconds.")
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        # Its own words may hold the address, or what the other side sent.
        return Outcome(False, f"The connection failed ({type(error).__name__}).")
    if 300 <= status < 400:
        return Outcome(False, REDIRECTED)
    return Outcome(200 <= status < 300, f"The address answered {status}.")


async def _post(request: httpx2.Request) -> int:
    """With no client, which would log the address."""
    async with asyncio.timeout(TIMEOUT_SECONDS), GuardedTransport() as transport:
        return (await transport.handle_async_request(request)).status_code
