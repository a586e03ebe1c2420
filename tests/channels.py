"""Stand-ins on loopback for a webhook's receiver, the three chat services and a mail server."""

import email
import email.policy
import threading
from socketserver import StreamRequestHandler, ThreadingTCPServer

import pytest
from apprise.plugins.discord import NotifyDiscord
from apprise.plugins.slack import NotifySlack
from apprise.plugins.telegram import NotifyTelegram

from accounts.notifications import outbox
from tests.brokers.standins.base import HttpServer, Reply

TOKEN = "SecretToken123"
CHATS = {
    "telegram": {"bot_token": f"42:{TOKEN}", "chat_id": "-100"},
    "slack": {"address": f"https://hooks.slack.com/services/T1/B2/{TOKEN}"},
    "discord": {"address": f"https://discord.com/api/webhooks/7/{TOKEN}"},
}


@pytest.fixture
def receiver(monkeypatch):
    """Every chat service is aimed at it. It says `ok`, as Slack does, until `answer` is changed."""

    def answer(request):
        server.requests.append(request)
        return server.answer(request)

    with HttpServer(answer) as server:
        server.requests, server.answer = [], lambda request: Reply(200, "ok")
        monkeypatch.setenv("TRADEHELM_MODEL_PRIVATE_NETWORKS", "127.0.0.1")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(NotifyTelegram, "notify_url", f"{server.url}/telegram/bot")
        monkeypatch.setattr(NotifySlack, "webhook_url", f"{server.url}/slack")
        monkeypatch.setattr(NotifyDiscord, "notify_url", f"{server.url}/discord")
        yield server


@pytest.fixture
def mailbox(settings):
    """What the operator's mail server was given: a login, recipients and a message for each."""
    received = []

    class Handler(StreamRequestHandler):
        def handle(self):
            self.wfile.write(b"220 ready\r\n")
            login, recipients = "", []
            for line in self.rfile:
                verb, _, rest = line.decode().strip().partition(" ")
                replies = {
                    "EHLO": "250-hello\r\n250 AUTH PLAIN",
                    "AUTH": "235 in",
                    "QUIT": "221 bye",
                }
                if verb.upper() == "AUTH":
                    login = rest.split()[1]
                elif verb.upper() == "RCPT":
                    recipients.append(rest[4:-1])
                elif verb.upper() == "DATA":
                    self.wfile.write(b"354 go on\r\n")
                    text = b"".join(iter(self.rfile.readline, b".\r\n"))
                    message = email.message_from_bytes(text, policy=email.policy.default)
                    received.append((login, recipients, message))
                self.wfile.write(f"{replies.get(verb.upper(), '250 ok')}\r\n".encode())

    with ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        settings.HAS_MAIL_SERVER = True
        settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
        settings.EMAIL_HOST, settings.EMAIL_PORT = server.server_address
        settings.EMAIL_HOST_USER, settings.EMAIL_HOST_PASSWORD = "operator", "p%41ss"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield received
        server.shutdown()


def add_channel(person, service, **fields):
    body = {"service": service, "name": service, **CHATS.get(service, {}), **fields}
    return person.create("/api/channels", body)


def deliver():
    """Does here what the worker would."""
    outbox.route()
    for ids in outbox.due_channels():
        outbox.serve(*ids)


def told(person, query=""):
    """Oldest first."""
    return person.get(f"/api/notifications{query}")["results"][::-1]
