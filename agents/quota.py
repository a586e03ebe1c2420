from uuid import UUID

from accounts.plans.quotas import QuotaExceeded, hold_lock, plan_of
from agents.models import Agent


def require_room_for_agent(workspace_id: UUID) -> None:
    """Call it in the transaction that creates the agent."""
    plan = plan_of(workspace_id)
    if plan.agents is None:
        return
    hold_lock(f"agents {workspace_id}")
    if (count := Agent.objects.within(workspace_id).count()) >= plan.agents:
        quota = f"{plan.agents:,} agent{'s' * (plan.agents != 1)}"
        raise QuotaExceeded(plan, quota, f"this workspace has {count:,}", "Delete an agent")
