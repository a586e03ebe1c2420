import io

import pytest
from django.core.management import call_command

from accounts.models import AuditEntry
from tests.furnished import MARK
from tests.prices import bars
from tests.trading import Trader


@pytest.fixture
def staff(outsider):
    call_command("staff", outsider.user.email, stdout=io.StringIO())
    return outsider.web


def test_only_staff_get_in(owner):
    trader = Trader(owner).start()
    for path in ("/admin/", f"/admin/workspaces/{owner.workspace_id}"):
        for response in (
            owner.web.get(path, follow=True),
            owner.web.post(path, {"do": "kill"}, follow=True),
        ):
            assert response.status_code == 403
    assert trader.status == "running"


def test_staff_see_risk_across_workspaces_and_their_halts_are_audited(owner, staff):
    limits = {"max_daily_loss_pct": 4}
    trader = Trader(owner, "buy", series=bars(100, 100, 95, 95), name=MARK, limits=limits).start(3)
    page = f"/admin/workspaces/{owner.workspace_id}"
    for shown in (staff.get("/admin/").text, staff.get(page).text):
        assert all(part in shown for part in ("9,025.00", "4.75%", "Breaker", "confidential"))
        assert MARK not in shown

    for target in ({"agent": trader.id}, {"account": trader.account["id"]}, {}):
        staff.post(page, {"do": "kill", **target})
        assert trader.status == "halted"
        assert owner.post(f"{trader.path}/resume").status_code == 409
        staff.post(page, {"do": "resume", **target})
        assert trader.status == "stopped"
    with owner.scope():
        assert AuditEntry.objects.filter(user__email="outsider@example.com").count() == 6


def test_staff_halt_the_platform_and_publish_a_disclaimer(owner, staff):
    trader = Trader(owner).start()
    assert "Resume platform" in staff.post("/admin/", {"do": "kill"}, follow=True).text
    staff.post("/admin/", {"do": "publish", "text": "New words."})
    disclaimer = owner.get("/api/disclaimer")
    assert (trader.status, disclaimer["text"], disclaimer["accepted"]) == (
        "halted",
        "New words.",
        False,
    )
    assert "Killed the platform" in owner.web.get("/workspace/activity").text
