import io

import pytest
from django.core.management import CommandError, call_command

from accounts.models import AuditEntry
from tests.cast import PASSWORD
from tests.security.signing_in import (
    TWO_FACTOR,
    code_of,
    give_password,
    is_signed_in,
    sign_in,
    turn_on,
)


def run(*command):
    call_command(*command, stdout=io.StringIO())


def noted(person):
    with person.scope():
        entries = AuditEntry.objects.filter(action__startswith="two_factor").order_by("id")
        return list(entries.values_list("user__email", "summary"))


def test_the_password_alone_no_longer_signs_in(owner):
    elsewhere = give_password(owner)
    assert is_signed_in(elsewhere)
    key, _ = turn_on(owner)
    assert is_signed_in(owner.web)
    assert not is_signed_in(elsewhere)

    halfway = give_password(owner)
    assert halfway.answer.url == f"{TWO_FACTOR}code/"
    assert halfway.post(halfway.answer.url, {}).status_code == 302
    assert not is_signed_in(halfway)
    for wrong in ("", "12345", "\u0661" * 6, "\0", code_of(key, -90), code_of(key, 90)):
        refused = sign_in(owner, wrong)
        assert (refused.answer.status_code, is_signed_in(refused)) == (200, False)
    code = code_of(key)
    assert is_signed_in(sign_in(owner, f"{code[:3]} {code[3:]}"))


def test_no_code_works_twice_and_none_needs_redis(owner, limits, without_redis):
    limits("login=30/m", "password=5/m", "second_factor=5/m")
    key, codes = turn_on(owner)
    assert len(codes) == 10
    for code in (code_of(key), codes[3]):
        assert is_signed_in(sign_in(owner, code))
        assert "used already" in sign_in(owner, code).answer.text
    assert "9 left" in owner.web.get(TWO_FACTOR).text


def test_a_new_password_by_email_does_not_go_around_it(owner, mailoutbox, client):
    turn_on(owner)
    client.post("/accounts/password/reset/", {"email": owner.user.email})
    [link] = [word for word in mailoutbox[0].body.split() if "/reset/key/" in word]
    fresh = "another long phrase"
    client.post(client.get(link).url, {"password1": fresh, "password2": fresh})
    assert not is_signed_in(client)
    assert give_password(owner, fresh).answer.url == f"{TWO_FACTOR}code/"


def test_changing_it_needs_a_fresh_proof_and_is_noted(owner):
    key, codes = turn_on(owner)
    later = sign_in(owner, code_of(key))
    for page in ("off/", "recovery/", "recovery/new/", "recovery/download/"):
        assert "/reauthenticate/" in later.get(TWO_FACTOR + page).url
    later.post(f"{TWO_FACTOR}confirm/", {"code": codes[0]})
    later.post(f"{TWO_FACTOR}recovery/new/")
    assert not is_signed_in(sign_in(owner, codes[1]))
    later.post(f"{TWO_FACTOR}off/")
    assert is_signed_in(give_password(owner))
    assert [summary for _, summary in noted(owner)] == [
        "Turned on two-factor login",
        "Replaced their recovery codes",
        "Turned off two-factor login",
    ]


def test_its_secrets_are_encrypted_and_move_to_a_new_key(database, owner, settings):
    settings.ENCRYPTION_KEYS = ["old"]
    key, codes = turn_on(owner)
    assert key not in str(database.execute("SELECT data FROM mfa_authenticator").fetchall())
    assert key not in str(dict(owner.web.session))
    settings.ENCRYPTION_KEYS = ["new"]
    assert "lacks the key" in sign_in(owner, code_of(key)).answer.text
    with pytest.raises(CommandError, match="left as they were: 2"):
        run("reencrypt")
    settings.ENCRYPTION_KEYS = ["new", "old"]
    run("reencrypt")
    settings.ENCRYPTION_KEYS = ["new"]
    assert is_signed_in(sign_in(owner, code_of(key)))
    assert is_signed_in(sign_in(owner, codes[0]))


def test_the_operator_resets_a_lost_one(owner, viewer, settings, mailoutbox):
    settings.HAS_MAIL_SERVER = True
    turn_on(viewer)
    run("reset_two_factor", "Viewer@example.com", "--reason", "Seen in person")
    assert not is_signed_in(viewer.web)
    assert is_signed_in(give_password(viewer))
    summary = "The operator reset the two-factor login of viewer@example.com: Seen in person"
    assert noted(owner)[-1] == (None, summary)
    assert summary in owner.web.get("/workspace/activity").text
    assert [each.to for each in mailoutbox] == [["viewer@example.com"]]
    for email, cause in (("viewer@example.com", "does not use"), ("a@example.com", "Nobody")):
        with pytest.raises(CommandError, match=cause):
            run("reset_two_factor", email, "--reason", "Asked")


def test_the_console_can_require_it(owner, settings):
    settings.TWO_FACTOR_REQUIRED_FOR = {"staff"}
    run("staff", owner.user.email)
    pages = ("/admin/", f"/admin/workspaces/{owner.workspace_id}")
    for page in (*pages, "/admin/login/"):
        for ask in (owner.web.get, owner.web.post):
            turned_away = ask(page, {"do": "kill"}, follow=True)
            assert "The admin console needs two-factor login" in turned_away.text
    assert "Killed" not in owner.web.get("/workspace/activity").text
    turn_on(owner)
    assert [owner.web.get(page).status_code for page in pages] == [200, 200]


def test_the_consoles_own_login_takes_no_password(owner, outsider, client):
    for each in (owner, outsider):
        run("staff", each.user.email)
    turn_on(owner)
    name = owner.user.email
    for visitor, stays in ((client, None), (outsider.web, str(outsider.user.pk))):
        visitor.post("/admin/login/", {"username": name, "password": PASSWORD})
        assert visitor.session.get("_auth_user_id") == stays
