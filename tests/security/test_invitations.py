import html
import re

import pytest
from django.test import Client

from accounts.actions.invitations import invite, withdraw_invitation
from accounts.models import User
from tests.cast import PASSWORD


@pytest.fixture(autouse=True)
def invitations_only(settings):
    settings.SIGN_UP_NEEDS_INVITATION = True


def sign_up(client, email, onward=""):
    form = {"email": email, "password1": PASSWORD, "password2": PASSWORD, "next": onward}
    return client.post("/accounts/signup/", form, follow=True)


def test_a_stranger_cannot_sign_up(owner):
    invited = owner.do(invite, "guest@example.com", "trader")
    path = f"/join/{invited.link.rpartition('/')[2]}"
    for onward in ("", "/join/", "/join/guess", "/join/\0"):
        assert "by invitation" in sign_up(Client(), "guest@example.com", onward).text
    assert "invitation was made for" in sign_up(Client(), "other@example.com", path).text
    owner.do(withdraw_invitation, invited.invitation.id)
    assert "by invitation" in sign_up(Client(), "guest@example.com", path).text
    assert User.objects.count() == 1


def test_an_invitations_link_leads_through_sign_up_into_the_workspace(owner, client):
    path = f"/join/{owner.do(invite, 'guest@example.com', 'trader').link.rpartition('/')[2]}"
    login = client.get(path, follow=True)
    form = client.get(html.unescape(re.search(r'href="(/accounts/signup/[^"]*)', login.text)[1]))
    assert 'value="guest@example.com"' in form.text
    assert f'name="next" value="{path}"' in form.text
    assert "Accept invitation" in sign_up(client, "Guest@example.com", path).text
    assert "You joined" in client.post(path, follow=True).text
