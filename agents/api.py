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
from agents.signals.actions import create_signal_agent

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
        """A signal agent's reply also has its `signal_address`, which is shown only now."""
        body = self.body(NewAgentSerializer)
        kind, persona = body.pop("kind", AgentKind.CODE), take_persona(body)
        terms: dict[str, Any] = {"settings": take_settings(body), "trading": take_trading(body)}
        if kind != AgentKind.CODE and (misplaced := [name for name in _CODE_ONLY if name in body]):
            raise Invalid(misplaced[0], "Only a code agent has this.")
        if kind != AgentKind.PERSONA and persona:
            raise Invalid(next(iter(persona)), "Only a persona has this.")
        shown_once = {}
        if kind == AgentKind.PERSONA:
            agent = create_persona(self.actor, persona=persona, **terms, **body)
        elif kind == AgentKind.SIGNAL:
            agent, shown_once["signal_address"] = create_signal_agent(self.actor, **terms, **body)
        else:
            agent = create_agent(self.actor, **terms, **body)
        return Response({**AgentSerializer(agent).data, **shown_once}, 201)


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
