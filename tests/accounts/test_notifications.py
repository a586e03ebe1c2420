import base64
import io
import logging
import re
import threading
from uuid import UUID

import pytest
from django.core.management import call_command

from accounts.actions.members import remove_member
from accounts.notifications import notify, outbox, tasks, webhooks
from accounts.notifications.signing import signature
from config.environment import SOURCE_ROOT
from tests.brokers.standins.base import Reply
from tests.channels import CHATS, TOKEN, add_channel, deliver, told
from tests.furnished import contents
from tests.stack import eventually

SITE = "http://127.0.0.1:8000"
HOSTILE = "<b>x</b> & @everyone <!channel> <@U1> ``` [pay](https://example.com) =?utf-8?q?=0A?="


def tell(person, kind="kill", title="Title", *rest, **more):
    with person.scope():
        notify(person.workspace_id, kind, title, *rest, **more)


def log_of(person, channel):
    return person.get(f"/api/channels/{channel['id']}/deliveries")["results"]


def test_each_member_reads_at_their_own_pace(owner):
    tell(owner, title="Before the viewer joined")
    viewer = owner.invite("viewer@example.com", "viewer")
    for title in ("One\r\nline\x00", "The same key"):
        tell(owner, "fill", title, "b" * 3_000, "/risk", "once")
    with pytest.raises(ValueError, match="a path of ours"), owner.scope():  # noqa: PT012
        notify(owner.workspace_id, "kill", "Rolled back")
        notify(owner.workspace_id, "kill", "Elsewhere", link="//example.com")
    _, fill = told(owner)
    assert (fill["title"], len(fill["body"]), fill["url"]) == ("One line", 2_000, f"{SITE}/risk")
    assert [each["unread"] for each in told(viewer)] == [False, True]
    assert "Notifications, 2 unread" in owner.web.get("/tokens").text

    tell(owner, title="Arrived since the page was shown")
    owner.web.post("/notifications/read", {"through": fill["id"]})
    assert "Notifications, 1 unread" in owner.web.get("/notifications/bell").text
    assert len(told(viewer, "?unread=true")) == 2
    for each in told(owner)[::-1]:
        assert owner.post(f"/api/notifications/{each['id']}/read").status_code == 204
    assert told(owner, "?unread=true") == []
    assert [each["id"] for each in told(owner, "?kind=fill")] == [fill["id"]]


def test_words_stay_words_in_every_service(owner, viewer, receiver, mailbox):
    for service in CHATS:
        add_channel(owner, service)
    add_channel(owner, "email", email="Viewer@example.com")
    tell(owner, "message", f"Hi\r\nBcc: x@example.com {HOSTILE}", HOSTILE + "@" * 1_900, "/risk")
    deliver()
    sent = {each.path: each.json for each in receiver.requests}

    telegram = sent[f"/telegram/bot42:{TOKEN}/sendMessage"]
    assert (telegram["chat_id"], telegram["parse_mode"]) == (-100, "HTML")
    assert re.findall("<[^>]*>", telegram["text"]) == ["<pre>", "</pre>"]
    assert telegram["text"].endswith(f"</pre>\n{SITE}/risk")
    slack = sent[f"/slack/T1/B2/{TOKEN}"]["attachments"][0]["text"]
    assert "<" not in slack
    assert "&lt;b&gt;x&lt;/b&gt; &amp; " in slack
    discord = sent[f"/discord/7/{TOKEN}"]["content"]
    assert len(discord) <= 2_000
    for text in (slack, discord):
        before, words, after = text.split("```")
        assert (before, after, "`" in words) == ("", f"\n{SITE}/risk", False)
    assert not re.search(r"@\w", slack + discord + telegram["text"])

    [(login, recipients, mail)] = mailbox
    assert base64.b64decode(login) == b"\0operator\0p%41ss"
    assert (recipients, mail["Bcc"]) == (["viewer@example.com"], None)
    assert mail["Subject"].startswith("[Tradehelm] Hi Bcc: x@example.com <b>x</b>")
    assert "\n" not in mail["Subject"]
    assert mail.get_content_type() == "text/plain"
    assert HOSTILE in mail.get_content()

    owner.do(remove_member, viewer.actor.membership.id)
    assert [each["service"] for each in owner.get("/api/channels")["results"]] == list(CHATS)


def test_only_the_named_services_can_be_reached(owner, outsider, settings):
    def refusal(service, **fields):
        response = owner.post("/api/channels", {"service": service, "name": "n", **fields})
        assert response.status_code == 400
        assert TOKEN not in response.text
        return response.json()

    slack = CHATS["slack"]["address"]
    for address in (
        *(f"json://example.com/{TOKEN}", f"slack://T1/B2/{TOKEN}", f"{slack}?template=/a/file"),
        slack.replace(".com", ".com.example.com"),
    ):
        assert "Slack's own address" in refusal("slack", address=address)["address"][0]
        assert "address" in refusal("discord", address=address)
    assert "service" in refusal("json")
    assert "bot_token" in refusal("telegram", bot_token=f"1:{TOKEN}/../x", chat_id="1")
    assert "chat_id" in refusal("telegram", bot_token="1:a", chat_id="1,2")
    assert "takes only address" in refusal("slack", address=slack, chat_id="1")["chat_id"][0]
    assert "kinds" in refusal("slack", address=slack, kinds=[])
    assert "private network" in refusal("webhook", address="http://127.0.0.1/")["address"][0]
    assert "no mail server" in refusal("email", email=owner.user.email)["email"][0]
    settings.HAS_MAIL_SERVER = True
    settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    assert "a member's address" in refusal("email", email=outsider.user.email)["email"][0]


def test_failures_show_and_secrets_never_do(database, owner, receiver, settings, caplog):
    caplog.set_level(logging.INFO)
    caplog.set_level(logging.DEBUG, "apprise")
    settings.ENCRYPTION_KEYS = ["old"]
    channels = [add_channel(owner, service) for service in CHATS]
    channels.append(add_channel(owner, "webhook", address=f"{receiver.url}/{TOKEN}?k={TOKEN}"))
    settings.ENCRYPTION_KEYS = ["new", "old"]
    call_command("reencrypt", stdout=io.StringIO())
    settings.ENCRYPTION_KEYS = ["new"]
    paths = [f"/channels/{each['id']}" for each in channels]
    assert [owner.create(f"/api{path}/test")["ok"] for path in paths] == [True] * 4

    # Discord's plugin would obey this, and sleep for an hour.
    receiver.answer = lambda got: Reply(429, {"description": got.path}, {"Retry-After": 3600})
    tell(owner)
    deliver()
    listed = owner.get("/api/channels")["results"]
    assert ["429" in each["last_failure"] for each in listed] == [True] * 4
    seen = [listed, caplog.text, contents(database, owner.workspace_id)]
    seen += [owner.web.get(path + end).text for path in paths for end in ("", "/edit")]
    assert "[token]" in str(listed)
    assert TOKEN not in str(seen)
    assert channels[-1]["signing_secret"] not in str(seen)

    settings.ENCRYPTION_KEYS = ["lost"]
    assert "No encryption key" in owner.web.post(f"{paths[0]}/test", follow=True).text


def test_people_get_one_message_for_a_burst(owner, receiver, clock):
    channel = add_channel(owner, "discord", kinds=["fill", "kill"])

    def sent_after(seconds):
        clock.shift(seconds)
        receiver.requests.clear()
        deliver()
        return [each.json["content"] for each in receiver.requests]

    tell(owner, "fill", "First")
    tell(owner, "report", "Not asked for")
    assert sent_after(0) == ["```\nFirst\n```"]
    for _ in range(30):
        tell(owner, "fill", "Again")
    assert sent_after(9) == []
    tell(owner, "kill", "Killed", "", "/risk")
    [digest] = sent_after(1)
    assert digest.startswith("```\nKill (1), Fill (30)\n- Killed\n- Again\n")
    assert digest.endswith(f"and 23 more\n```\n{SITE}/risk\n{SITE}/notifications")
    tell(owner, "fill", "Routine")
    assert (sent_after(59), len(sent_after(1))) == ([], 1)

    owner.patch(f"/api/channels/{channel['id']}", {"enabled": False})
    tell(owner)
    assert sent_after(60) == []
    assert {each["status"] for each in log_of(owner, channel)} == {"delivered"}


def test_the_signature_of_the_specifications_example():
    secret, message_id = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw", "msg_p5jXN8AQM9LWM0D4loKWxJek"
    signed = signature(secret, message_id, 1614265330, b'{"test": 2432232314}')
    assert signed == "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="


def test_a_webhook_is_signed_retried_and_sent_again(owner, receiver, clock):
    manual, names = (SOURCE_ROOT / "docs/notifications.md").read_text(), {}
    exec(re.search(r"```python\n(.*?)```", manual, re.S)[1], names)
    channel = add_channel(owner, "webhook", address=f"{receiver.url}/hook/?a=1")
    secret, is_genuine = channel["signing_secret"], names["is_genuine"]
    receiver.answer = lambda request: Reply(500)
    tell(owner, "fill", "Bought", symbol="X")
    deliver()
    [first] = receiver.requests
    assert (first.path, first.query) == ("/hook/", {"a": "1"})
    assert (first.json["type"], first.json["data"]) == ("fill", {"symbol": "X"})
    assert is_genuine(secret, first.headers, first.body)
    assert not is_genuine(secret, first.headers, first.body + b" ")

    for count, pause in enumerate((10, 60, 300, 1_800, 7_200, 21_600), 1):
        for seconds, expected in ((pause - 1, count), (1, count + 1)):
            clock.shift(seconds)
            deliver()
            assert len(receiver.requests) == expected
    assert not is_genuine(secret, first.headers, first.body)
    [failed] = log_of(owner, channel)
    assert failed["status"] == "failed"
    assert [each["message"] for each in failed["attempts"]] == ["The address answered 500."] * 7

    receiver.answer = lambda request: Reply(204)
    replaced = owner.create(f"/api/channels/{channel['id']}/signing-secret")["signing_secret"]
    owner.create(f"/api/deliveries/{failed['id']}/redeliver")
    deliver()
    last = receiver.requests[-1]
    assert (last.body, last.headers["webhook-id"]) == (first.body, first.headers["webhook-id"])
    assert [is_genuine(each, last.headers, last.body) for each in (secret, replaced)] == [0, 1]
    assert sorted(each["status"] for each in log_of(owner, channel)) == ["delivered", "failed"]

    tell(owner)
    outbox.route()
    for days, statuses in ((2, ["failed", "delivered", "failed"]), (89, [])):
        clock.shift(days * 86_400)
        outbox.tidy()
        assert sorted(each["status"] for each in log_of(owner, channel)) == sorted(statuses)


def test_a_webhook_keeps_to_the_address_rules(owner, receiver, monkeypatch):
    channel = add_channel(owner, "webhook", address=receiver.url.replace("127.0.0.1", "localhost"))
    test = f"/api/channels/{channel['id']}/test"
    receiver.answer = lambda request: Reply(307, headers={"Location": f"{receiver.url}/else"})
    assert "never followed" in owner.create(test)["message"]
    receiver.answer = lambda request: None
    assert "connection failed" in owner.create(test)["message"]
    monkeypatch.delenv("TRADEHELM_MODEL_PRIVATE_NETWORKS")
    assert "private network" in owner.create(test)["message"]
    assert [each.path for each in receiver.requests] == ["/", "/"]


def test_a_hanging_channel_holds_up_no_other_and_no_lock(owner, receiver, monkeypatch):
    released = threading.Event()
    receiver.answer = lambda got: (got.path == "/well" or released.wait(30)) and Reply(200)
    hanging, well = (
        add_channel(owner, "webhook", address=receiver.url + end) for end in ("/hangs", "/well")
    )
    tell(owner)
    tasks.deliver()
    eventually(lambda: len(receiver.requests) == 2)
    eventually(lambda: log_of(owner, well)[0]["status"] == "delivered")
    outbox.serve(owner.workspace_id, UUID(hanging["id"]))
    assert len(receiver.requests) == 2
    assert owner.post("/api/workspace/kill").status_code == 204
    assert owner.patch(f"/api/channels/{hanging['id']}", {"name": "New"}).status_code == 200
    monkeypatch.setattr(webhooks, "TIMEOUT_SECONDS", 0.1)
    assert "No answer within" in owner.create(f"/api/channels/{hanging['id']}/test")["message"]
    assert log_of(owner, hanging)[0]["status"] == "waiting"
    released.set()
    eventually(lambda: log_of(owner, hanging)[0]["status"] == "delivered")
