import re

from django.test import Client

from accounts.actions.workspaces import memberships_of
from accounts.models import User
from tests.cast import PASSWORD

FORM = {"email": "New@Example.com", "password1": PASSWORD, "password2": PASSWORD}


def link_in(email):
    return re.search(r"http://testserver(/\S+)", email.body)[1]


def test_without_a_mail_server_signing_up_works_at_once(database):
    response = Client().post("/accounts/signup/", FORM, follow=True)

    assert response.redirect_chain == [("/agent-studio", 302)]
    (membership,) = memberships_of(User.objects.get(email="new@example.com"))
    assert (membership.role, membership.workspace.name) == ("owner", "new's workspace")


def test_with_a_mail_server_the_address_is_verified_first(database, settings, mailoutbox):
    settings.ACCOUNT_EMAIL_VERIFICATION = "mandatory"
    client = Client()
    client.post("/accounts/signup/", FORM)
    assert client.get("/agent-studio").status_code == 302

    assert client.get(link_in(mailoutbox[0])).status_code == 200
    client.post(link_in(mailoutbox[0]))
    assert client.get("/agent-studio").status_code == 200


def test_a_forgotten_password_is_reset_by_email(owner, mailoutbox):
    client, fresh = Client(), "another long phrase"
    told = client.post("/accounts/password/reset/", {"email": owner.user.email}, follow=True)
    assert b"prints emails in the terminal" in told.content
    form = client.get(link_in(mailoutbox[0])).url
    client.post(form, {"password1": fresh, "password2": fresh})

    for password, status in ((PASSWORD, 200), (fresh, 302)):
        credentials = {"login": owner.user.email, "password": password}
        assert Client().post("/accounts/login/", credentials).status_code == status


def test_a_weak_password_is_refused(database):
    weak = FORM | {"password1": "password", "password2": "password"}
    assert b"too common" in Client().post("/accounts/signup/", weak).content
    assert not User.objects.exists()


def test_another_users_address_cannot_be_added(owner, outsider):
    added = owner.web.post("/accounts/email/", {"email": outsider.user.email, "action_add": ""})
    assert "already" in added.text
