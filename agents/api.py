from uuid import UUID

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.api.views import WorkspaceView
from agents.actions import create_agent, delete_agent, update_agent
from agents.models import Agent
from agents.serializers import (
    AgentChangeSerializer,
    AgentSerializer,
    AgentSummarySerializer,
    NewAgentSerializer,
    take_settings,
    take_trading,
)


class Agents(WorkspaceView):
    serializer_class = AgentSummarySerializer

    @extend_schema(operation_id="agents_list", responses=AgentSummarySerializer(many=True))
    def get(self, request: Request) -> Response:
        return self.many(
            Agent.objects.within(self.actor.workspace_id)
            .order_by("-created_at")
            .prefetch_related("accounts")
        )

    @extend_schema(request=NewAgentSerializer, responses={201: AgentSerializer})
    def post(self, request: Request) -> Response:
        body = self.body(NewAgentSerializer)
        body.pop("kind", None)
        agent = create_agent(
            self.actor, settings=take_settings(body), trading=take_trading(body), **body
        )
        return Response(AgentSerializer(agent).data, 201)


class OneAgent(WorkspaceView):
    serializer_class = AgentSerializer

    def get(self, request: Request, agent_id: UUID) -> Response:
        return self.one(Agent.objects.fetch(self.actor.workspace_id, agent_id))

    @extend_schema(request=AgentChangeSerializer)
    def patch(self, request: Request, agent_id: UUID) -> Response:
        Agent.objects.fetch(self.actor.workspace_id, agent_id)
        body = self.body(AgentChangeSerializer, partial=True)
        return self.one(
            update_agent(
                self.actor,
                agent_id,
                settings=take_settings(body),
                trading=take_trading(body),
                **body,
            )
        )

    def delete(self, request: Request, agent_id: UUID) -> Response:
        delete_agent(self.actor, agent_id)
        return Response(status=204)


urlpatterns = [
    path("agent-studio", Agents.as_view()),
    path("agent-studio/<uuid:agent_id>", OneAgent.as_view()),
]
