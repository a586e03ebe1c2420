"""Where a channel may lead. Only a webhook's host is a tenant's to choose."""

import re
from typing import NamedTuple
from urllib.parse import urlsplit
from uuid import UUID

from django.conf import settings

from accounts.errors import Invalid
from accounts.models import Membership
from accounts.notifications.models import Service
from accounts.outbound.addresses import checked_url
from accounts.text import checked_name

FIELDS = {
    Service.EMAIL: ("email",),
    Service.TELEGRAM: ("bot_token", "chat_id"),
    Service.SLACK: ("address",),
    Service.DISCORD: ("address",),
    Service.WEBHOOK: ("address",),
}
EXAMPLES = {
    Service.SLACK: "https://hooks.slack.com/services/T000/B000/XXXX",
    Service.DISCORD: "https://discord.com/api/webhooks/1234/XXXX",
    Service.WEBHOOK: "https://example.com/tradehelm",
}
NO_MAIL_SERVER = "This installation has no mail server. The operator can set EMAIL_URL to one."
SLACK_ADDRESS = re.compile(
    r"https://hooks\.slack\.com/services/([A-Z0-9]+)/([A-Z0-9]+)/([A-Za-z0-9]+)"
)
DISCORD_ADDRESS = re.compile(
    r"https://(?:(?:ptb|canary)\.)?discord(?:app)?\.com/api/webhooks/(\d+)/([\w-]+)", re.ASCII
)
_BOT_TOKEN = re.compile(r"\d+:[\w-]+", re.ASCII)
_CHAT_ID = re.compile(r"-?\d{1,20}|@[A-Za-z]\w{3,31}", re.ASCII)


class Destination(NamedTuple):
    secret: dict[str, str]
    shown: str
    member: Membership | None = None


def has_smtp_server() -> bool:
    return settings.HAS_MAIL_SERVER and ".smtp." in settings.EMAIL_BACKEND


def checked_destination(workspace_id: UUID, service: Service, given: dict[str, str]) -> Destination:
    """No error repeats what was given, which may be a secret."""
    wanted = FIELDS[service]
    for name in sorted(given.keys() - wanted):
        raise Invalid(name, f"{service.label} takes only {' and '.join(wanted)}.")
    values = {name: checked_name(name, given.get(name, ""), 500) for name in wanted}
    if service == Service.EMAIL:
        return _member(workspace_id, values["email"])
    if service == Service.TELEGRAM:
        if not _BOT_TOKEN.fullmatch(values["bot_token"]):
            raise Invalid("bot_token", "Give the token from BotFather, such as 123456:ABC-DEF.")
        if not _CHAT_ID.fullmatch(values["chat_id"]):
            raise Invalid("chat_id", "Give the chat's number, or a public channel's @name.")
        return Destination(values, values["chat_id"])
    if service == Service.WEBHOOK:
        checked_url(values["address"], EXAMPLES[service])
    elif not (SLACK_ADDRESS if service == Service.SLACK else DISCORD_ADDRESS).fullmatch(
        values["address"]
    ):
        raise Invalid("address", f"Give {service.label}'s own address: {EXAMPLES[service]}.")
    return Destination(values, urlsplit(values["address"]).netloc)


def _member(workspace_id: UUID, email: str) -> Destination:
    """Or anyone who signs up could send mail to strangers from the operator's server."""
    if not has_smtp_server():
        raise Invalid("email", NO_MAIL_SERVER)
    member = Membership.objects.within(workspace_id).filter(user__email__iexact=email).first()
    if member is None:
        raise Invalid("email", "Give a member's address. Invite anyone else as a viewer first.")
    return Destination({}, member.user.email, member)
