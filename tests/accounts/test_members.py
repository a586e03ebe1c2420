import re
from datetime import timedelta

import pytest
from django.utils import timezone

from accounts.actions.invitations import accept_invitation, invite, withdraw_invitation
from accounts.actions.members import change_role, remove_member
from accounts.errors import Conflict, Forbidden, Invalid, NotFound
from accounts.models import AuditEntry, Invitation


def secret_of(invited):
    return invited.link.rpartition("/")[2]


def test_an_invited_person_joins_by_the_link_and_switches_between_workspaces(owner, outsider):
    owner.agent(name="Shared agent")
    shown = owner.web.post("/workspace", {"email": "Outsider@example.com", "role": "trader"})
    link = re.search(r"/join/\w+", shown.text)[0]

    assert "as trader" in outsider.web.get(link).text
    assert "Shared agent" in outsider.web.post(link, follow=True).text
    assert outsider.web.post(link).status_code == 404
    outsider.web.logout()
    outsider.web.force_login(outsider.user)
    assert "Shared agent" in outsider.web.get("/agent-studio").text
    home = outsider.web.post(f"/workspace/switch/{outsider.workspace_id}", follow=True)
    assert "Shared agent" not in home.text


def test_an_invitation_is_emailed_when_there_is_a_mail_server(owner, settings, mailoutbox):
    settings.HAS_MAIL_SERVER = True
    invited = owner.do(invite, "guest@example.com", "viewer")
    assert invited.emailed
    assert mailoutbox[0].to == ["guest@example.com"]
    assert invited.link in mailoutbox[0].body


def test_a_link_works_only_for_its_address_and_only_while_it_stands(owner, outsider):
    for_another = owner.do(invite, "guest@example.com", "owner")
    with pytest.raises(Forbidden):
        accept_invitation(outsider.user, secret_of(for_another))

    replaced = owner.do(invite, outsider.user.email, "owner")
    withdrawn = owner.do(invite, outsider.user.email, "owner")
    owner.do(withdraw_invitation, withdrawn.invitation.id)
    expired = owner.do(invite, outsider.user.email, "owner")
    with owner.scope():
        Invitation.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    for gone in (replaced, withdrawn, expired):
        with pytest.raises(NotFound):
            accept_invitation(outsider.user, secret_of(gone))


@pytest.mark.parametrize(
    ("email", "role"), [("owner@example.com", "viewer"), ("nonsense", "viewer"), ("a@b.co", "king")]
)
def test_a_bad_invitation_is_refused(owner, email, role):
    with pytest.raises(Invalid):
        owner.do(invite, email, role)


@pytest.mark.parametrize(
    ("role", "builds", "manages"),
    [("owner", 302, 200), ("trader", 302, 403), ("risk_officer", 403, 403), ("viewer", 403, 403)],
)
def test_what_each_role_may_do(owner, role, builds, manages):
    web = owner.invite("guest@example.com", role).web
    assert web.post("/agent-studio/new", {"name": "A", "template": "blank"}).status_code == builds
    assert web.post("/workspace", {"email": "a@b.co", "role": "owner"}).status_code == manages


def test_a_workspace_keeps_an_owner(owner, viewer):
    mine = owner.actor.membership.id
    with pytest.raises(Conflict):
        owner.do(change_role, mine, "trader")
    with pytest.raises(Conflict):
        owner.do(remove_member, mine)

    owner.do(change_role, viewer.actor.membership.id, "owner")
    owner.do(remove_member, mine)
    with viewer.scope():
        assert AuditEntry.objects.latest("id").summary == "Removed owner@example.com"


def test_a_removed_member_loses_pages_and_tokens_at_once(owner, viewer):
    page = f"/agent-studio/{owner.agent()['id']}"
    assert (viewer.web.get(page).status_code, viewer.api.get(f"/api{page}").status_code) == (
        200,
        200,
    )
    owner.do(remove_member, viewer.actor.membership.id)
    assert (viewer.web.get(page).status_code, viewer.api.get(f"/api{page}").status_code) == (
        404,
        401,
    )


def test_a_form_from_before_a_switch_does_not_land_in_the_other_workspace(owner, outsider):
    form = {"name": "A", "template": "blank", "shown_for": outsider.workspace_id}
    assert owner.web.post("/agent-studio/new", form).status_code == 409
    assert owner.get("/api/agent-studio")["results"] == []
