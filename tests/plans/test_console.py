import pytest
from django.db import DatabaseError
from django.test import Client

from accounts.models import Workspace
from accounts.plans.models import Plan, PlanChange
from tests.cast import Person
from tests.furnished import MARK


@pytest.fixture
def staff(operator):
    client = Client()
    client.force_login(operator)
    return client


def test_staff_make_assign_change_and_delete_a_plan_and_all_is_audited(owner, staff):
    staff.post("/admin/plans/new", {"name": MARK, "agents": 3, "model_spend": "2.50"})
    plan = Plan.objects.get()
    path, ours = f"/admin/plans/{plan.id}", {"workspace": owner.workspace_id}
    staff.post("/admin/plans", ours | {"plan": plan.id})
    staff.post(path, {"name": MARK, "agents": 5, "model_spend": "2.5"})
    usage = owner.get("/api/usage")
    assert (usage["plan"], usage["agents"]["limit"], usage["storage_mb"]["limit"]) == (
        MARK,
        5,
        None,
    )

    activity = owner.web.get("/workspace/activity").text
    assert "Put the workspace on the plan" in activity
    assert "(agents: from 3 to 5)" in activity
    pages = (path, "/admin/plans?q=owner@", f"/admin/workspaces/{owner.workspace_id}")
    for text in (*(staff.get(each).text for each in pages), owner.web.get("/workspace/usage").text):
        assert "confidential" in text
        assert MARK not in text

    assert "Move them to another first" in staff.post(path, {"do": "delete"}, follow=True).text
    staff.post("/admin/plans", ours | {"plan": ""})
    staff.post(path, {"do": "delete"})
    assert (Plan.objects.count(), owner.get("/api/usage")["plan"]) == (0, None)
    deeds = [each.summary.split()[0] for each in PlanChange.objects.order_by("id")]
    assert deeds == ["Created", "Put", "Changed", "Put", "Deleted"]
    with pytest.raises(DatabaseError, match="permission denied"):
        PlanChange.objects.update(summary="")


def test_only_new_workspaces_get_the_one_default(owner, staff):
    for name in ("Old", "Free"):
        staff.post("/admin/plans/new", {"name": name, "is_default": "on"})
    newcomer = Person.sign_up("new@example.com")
    assert [each.get("/api/usage")["plan"] for each in (owner, newcomer)] == [None, "Free"]


def test_a_bad_plan_is_refused_with_its_cause(staff, limit):
    for fields, cause in (
        ({"name": "Small"}, "already exists"),
        ({"name": "a\nb"}, "one line"),
        ({"agents": -1}, "greater than or equal to 0"),
        ({"concurrent_backtests": 0}, "greater than or equal to 1"),
        ({"storage_mb": 10**12}, "less than or equal to"),
        ({"model_spend": "NaN"}, "Enter a number"),
        ({"model_spend": "-1"}, "greater than or equal to 0"),
    ):
        response = staff.post("/admin/plans/new", {"name": "New"} | fields)
        assert (response.status_code, cause in response.text) == (400, True), fields
    assert staff.get(f"/admin/plans/{10**30}").status_code == 404
    assert Plan.objects.count() == 1


def test_an_owner_cannot_change_their_plan(owner, limit):
    plan = limit(agents=1)
    for path in ("/admin/plans", "/admin/plans/new", f"/admin/plans/{plan.id}"):
        body = {"workspace": owner.workspace_id, "name": "Big"}
        assert owner.web.post(path, body, follow=True).status_code == 403
    with owner.scope():
        assert Workspace.objects.get().plan.agents == 1
