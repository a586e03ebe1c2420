"""Email, Telegram, Slack and Discord, through apprise.

Each plugin is built from checked parts and never from a URL, which could name any service or file.
In a chat, words go in a block of code, where nothing is markup, a link or a mention.
"""

import html
import logging
from logging.handlers import BufferingHandler
from typing import Any

from apprise import NotifyBase, NotifyFormat
from apprise.plugins.discord import NotifyDiscord
from apprise.plugins.email import NotifyEmail
from apprise.plugins.slack import NotifySlack
from apprise.plugins.telegram import NotifyTelegram
from django.conf import settings

from accounts.notifications import destinations
from accounts.notifications.models import Service
from accounts.notifications.outcome import TIMEOUT_SECONDS, Outcome
from accounts.notifications.posting import shortened
from accounts.notifications.wording import Message

# Discord takes 2,000 characters, links included.
_CHAT_LENGTH = 1_400
_NO_PREVIEWS = 4


class _ImpatientDiscord(NotifyDiscord):
    def throttle(self, last_io: Any = None, wait: Any = None) -> None:
        """It would sleep for as long as Discord asks. The outbox does the waiting."""


def send(service: str, secret: dict[str, str], message: Message) -> Outcome:
    options = {"cto": TIMEOUT_SECONDS / 2, "rto": TIMEOUT_SECONDS, "redirect": False}
    plugin, arguments = _BUILDERS[Service(service)](secret, message, options)
    # A plugin says why it failed only in its log, where it also writes its secrets.
    warnings = BufferingHandler(100)
    plugin.logger = logging.Logger("channel", logging.WARNING)
    plugin.logger.addHandler(warnings)
    if plugin.send(**arguments, body_passthrough=False):
        return Outcome(True, "Sent.")
    cause = warnings.buffer[-1].getMessage() if warnings.buffer else "It was not accepted."
    if token := secret.get("bot_token"):
        cause = cause.replace(token, "[token]")
    return Outcome(False, shortened(" ".join(filter(str.isprintable, cause.split())), 300))


_Built = tuple[NotifyBase, dict[str, Any]]


def _email(secret: dict[str, str], message: Message, options: dict[str, Any]) -> _Built:
    mode = "ssl" if settings.EMAIL_USE_SSL else "starttls" if settings.EMAIL_USE_TLS else "insecure"
    plugin = NotifyEmail(
        smtp_host=settings.EMAIL_HOST,
        host=settings.EMAIL_HOST,
        port=settings.EMAIL_PORT or 25,
        secure_mode=mode,
        from_addr=settings.DEFAULT_FROM_EMAIL,
        targets=[secret["email"]],
        **options,
    )
    # Given to the constructor, these would be percent-decoded a second time.
    plugin.user, plugin.password = settings.EMAIL_HOST_USER, settings.EMAIL_HOST_PASSWORD
    # A mail program would decode this in a subject, to text that was never checked.
    subject = "[Tradehelm] " + message.title.replace("=?", "= ?")
    body = "\n\n".join(filter(None, [message.title, message.body, *message.links]))
    return plugin, {"title": subject, "body": body, "body_format": NotifyFormat.TEXT}


def _telegram(secret: dict[str, str], message: Message, options: dict[str, Any]) -> _Built:
    plugin = NotifyTelegram(
        secret["bot_token"], [secret["chat_id"]], detect_owner=False, preview=False, **options
    )
    lines = [f"<pre>{_escaped(_words(message))}</pre>", *map(_escaped, message.links)]
    return plugin, {"body": "\n".join(lines), "body_format": NotifyFormat.HTML}


def _slack(secret: dict[str, str], message: Message, options: dict[str, Any]) -> _Built:
    [(team, bot, token)] = destinations.SLACK_ADDRESS.findall(secret["address"])
    plain: dict[str, Any] = dict.fromkeys(["include_image", "include_footer", "use_blocks"], False)
    plugin = NotifySlack(None, team, bot, token, **plain, **options)
    body = _escaped(_fenced(message))
    return plugin, {"title": "Tradehelm", "body": body, "body_format": NotifyFormat.MARKDOWN}


def _discord(secret: dict[str, str], message: Message, options: dict[str, Any]) -> _Built:
    [(webhook_id, token)] = destinations.DISCORD_ADDRESS.findall(secret["address"])
    plugin = _ImpatientDiscord(webhook_id, token, avatar=False, flags=_NO_PREVIEWS, **options)
    return plugin, {"body": _fenced(message), "body_format": NotifyFormat.TEXT}


def _words(message: Message) -> str:
    """A space of no width undoes a mention even where a block of code would not."""
    words = f"{message.title}\n{message.body}".strip().replace("@", "@\u200b")
    return shortened(words, _CHAT_LENGTH)


def _fenced(message: Message) -> str:
    return "\n".join(["```", _words(message).replace("`", "'"), "```", *message.links])


def _escaped(text: str) -> str:
    return html.escape(text, quote=False)


_BUILDERS = {
    Service.EMAIL: _email,
    Service.TELEGRAM: _telegram,
    Service.SLACK: _slack,
    Service.DISCORD: _discord,
}
