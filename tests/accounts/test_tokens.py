import io
import re

import pytest
from django.core.management import CommandError, call_command
from django.test import Client

from accounts.actions.members import change_role
from accounts.models import ApiToken, User
from tests.furnished import contents


def bearer(secret):
    return Client(headers={"Authorization": f"Bearer {secret}"})


def test_a_token_is_shown_once_stored_hashed_and_can_be_revoked(database, owner):
    shown = owner.web.post("/tokens", {"name": "notebook", "scopes": ["read"]})
    secret = re.search(r"th_\w+", shown.text)[0]

    assert bearer(secret).get("/api/datasets").status_code == 200
    assert secret not in owner.web.get("/tokens").text
    assert secret[3:] not in str(contents(database, owner.workspace_id))
    with owner.scope():
        token = ApiToken.objects.get()
    assert token.last_used_at
    owner.web.post(f"/tokens/{token.id}/revoke")
    assert bearer(secret).get("/api/datasets").status_code == 401


@pytest.mark.parametrize(
    ("scope", "reads", "writes"), [("read", 200, 403), ("trade", 403, 201), ("approve", 403, 403)]
)
def test_scopes(owner, scope, reads, writes):
    owner.api = owner.api_with([scope])
    assert owner.api.get("/api/agent-studio").status_code == reads
    assert owner.post("/api/agent-studio", {"name": "A", "template": "blank"}).status_code == writes


def test_a_token_never_exceeds_its_members_role(owner, viewer):
    assert viewer.web.post("/tokens", {"name": "A", "scopes": ["trade"]}).status_code == 400
    trader = owner.invite("trader@example.com", "trader")
    trader.agent()
    owner.do(change_role, trader.actor.membership.id, "viewer")
    assert "role, viewer" in trader.post("/api/agent-studio").json()["detail"]


def test_a_session_or_a_deactivated_user_does_not_open_the_api(owner):
    assert owner.web.get("/api/datasets").status_code == 401
    api = owner.api
    User.objects.update(is_active=False)
    assert api.get("/api/datasets").status_code == 401


def test_the_token_command_makes_the_user_and_workspace_once(database):
    printed = io.StringIO()
    for email in ("ops@example.com", "OPS@example.com"):
        call_command("token", email, stdout=printed)

    first, second = (
        bearer(line).get("/api/datasets").json() for line in printed.getvalue().split()
    )
    assert first == second
    assert len(first["results"]) == 5
    with pytest.raises(CommandError, match="not an email address"):
        call_command("token", "nonsense")
