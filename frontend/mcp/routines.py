from typing import Any
from uuid import UUID

from accounts.access import Actor
from agents.naming import AgentName, agent_named
from agents.routines import actions
from agents.routines.api import RoutineSerializer
from agents.routines.example import RULES
from agents.routines.models import Routine
from agents.routines.running import USUAL_BARS, run_routine
from frontend.mcp.tool import McpTool


def list_(actor: Actor) -> Any:
    """Without their code."""
    shown = RoutineSerializer(actions.routines_of(actor), many=True).data
    return {"routines": [{k: v for k, v in each.items() if k != "code"} for each in shown]}


def read(actor: Actor, id: UUID) -> Any:
    """With its code."""
    return RoutineSerializer(Routine.objects.fetch(actor.workspace_id, id)).data


def create(
    actor: Actor, name: str, code: str, description: str = "", agent: AgentName | None = None
) -> Any:
    """For one persona, or else for the whole workspace."""
    owner = agent_named(actor, agent).id if agent else None
    return RoutineSerializer(actions.create_routine(actor, name, code, description, owner)).data


def update(actor: Actor, id: UUID, code: str | None = None, description: str | None = None) -> Any:
    """Its next run uses the new code."""
    return RoutineSerializer(actions.update_routine(actor, id, code, description)).data


def delete(actor: Actor, id: UUID) -> Any:
    """For good."""
    actions.delete_routine(actor, id)
    return {"deleted": id}


def run(
    actor: Actor,
    id: UUID,
    datasets: list[UUID],
    params: dict[str, Any] | None = None,
    bars: int = USUAL_BARS,
) -> Any:
    """In the sandbox, on the datasets' latest bars."""
    return run_routine(*actions.prepare_trial(actor, id, datasets, params, bars))._asdict()


TOOLS = [McpTool("manage_routines", RULES, list_, read, create, update, delete, run)]
