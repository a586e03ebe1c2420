from typing import Any
from uuid import UUID

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.api.views import WorkspaceView
from accounts.errors import Invalid
from agents.actions import create_agent, create_persona, delete_agent, update_agent
from agents.models import Agent, AgentKind
from agents.serializers import (
    AgentChangeSerializer,
    AgentSerializer,
    AgentSummarySerializer,
    NewAgentSerializer,
    take_persona,
    take_settings,
    take_trading,
)

_CODE_ONLY = ("code", "template", "params")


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
        is_persona, persona = body.pop("kind", None) == AgentKind.PERSONA, take_persona(body)
        terms: dict[str, Any] = {"settings": take_settings(body), "trading": take_trading(body)}
        misplaced = [name for name in _CODE_ONLY if name in body] if is_persona else list(persona)
        if misplaced:
            raise Invalid(
                misplaced[0], f"Only a {'code agent' if is_persona else 'persona'} has this."
            )
        if is_persona:
            agent = create_persona(self.actor, persona=persona, **terms, **body)
        else:
            agent = create_agent(self.actor, **terms, **body)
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
                persona=take_persona(body),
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
