from typing import Any

from django.db.models import QuerySet

from agents.models import Agent


def ancestors_of(agent: Agent) -> list[dict[str, Any]]:
    """Its parent first. One that was deleted keeps the name that it had at the fork."""
    ids = [each["agent"] for each in agent.lineage]
    living = Agent.objects.within(agent.workspace_id).filter(id__in=ids).values_list("id", "name")
    names = {str(key): name for key, name in living}
    return [
        each
        | {"name": names.get(each["agent"], each["name"]), "deleted": each["agent"] not in names}
        for each in agent.lineage
    ]


def forks_of(agent: Agent) -> QuerySet[Agent]:
    agents = Agent.objects.within(agent.workspace_id)
    return agents.filter(lineage__0__agent=str(agent.id)).order_by("created_at")
