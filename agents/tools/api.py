from typing import Any
from uuid import UUID

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.api.serializers import Body
from accounts.api.views import WorkspaceView
from agents.models import Agent
from agents.tools.actions import choose_tools, fetch_tool_user
from agents.tools.budget import RANGES, Budget
from agents.tools.calls import spec_of
from agents.tools.catalogue import catalogue_of, is_allowed


class ToolChoiceSerializer(Body):
    tools = serializers.ListField(
        child=serializers.CharField(), required=False, allow_null=True, help_text="Null: defaults."
    )
    budget = serializers.DictField(required=False, help_text=f"Any of {', '.join(RANGES)}.")


class ToolboxSerializer(ToolChoiceSerializer):
    catalogue = serializers.ListField(child=serializers.DictField())


class Tools(WorkspaceView):
    serializer_class = ToolboxSerializer

    def get(self, request: Request, agent_id: UUID) -> Response:
        return self.one(_toolbox(fetch_tool_user(self.actor, agent_id)))

    @extend_schema(request=ToolChoiceSerializer)
    def patch(self, request: Request, agent_id: UUID) -> Response:
        agent = fetch_tool_user(self.actor, agent_id)
        body = self.body(ToolChoiceSerializer)
        chosen = (body.get("tools", agent.tools), agent.tool_budget | body.get("budget", {}))
        return self.one(_toolbox(choose_tools(self.actor, agent_id, *chosen)))


def _toolbox(agent: Agent) -> dict[str, Any]:
    catalogue = [
        spec_of(tool)._asdict()
        | {"allowed": is_allowed(tool, agent.tools), "offered_in": tool.offered_in}
        for tool in catalogue_of(agent.workspace_id)
    ]
    return {"tools": agent.tools, "budget": vars(Budget.of(agent)), "catalogue": catalogue}


urlpatterns = [path("agent-studio/<uuid:agent_id>/tools", Tools.as_view())]
