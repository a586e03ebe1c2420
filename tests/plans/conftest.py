import pytest

from accounts.models import User
from accounts.plans.actions import assign_plan, save_plan


@pytest.fixture
def operator(database):
    return User.objects.create_user("operator@example.com", is_staff=True)


@pytest.fixture
def limit(operator, owner):
    """Puts the owner's workspace on the plan Small, and sets these of its quotas."""
    plan = save_plan(operator, None, name="Small")
    assign_plan(operator, owner.workspace_id, plan.id)
    return lambda **quotas: save_plan(operator, plan.id, **quotas)
