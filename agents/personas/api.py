from uuid import UUID

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.api.serializers import Body, Reply
from accounts.api.views import WorkspaceView
from accounts.errors import Conflict
from agents.models import Agent, AgentVersion
from agents.personas import debates
from agents.personas.models import Debate, Insight
from brokers.serializers import ExactReply
from risk.serializers import DecisionSerializer

_REASONING = ("id", "created_at", "model", "context", "notices", "steps", "cost")


class PromptSerializer(Reply):
    version = serializers.IntegerField(source="number")

    class Meta:
        model = AgentVersion
        fields = ("prompt", "version")


class InsightSerializer(ExactReply):
    class Meta:
        model = Insight
        fields = _REASONING


class DebateSerializer(ExactReply):
    class Meta:
        model = Debate
        fields = (*_REASONING, "account", "question", "status", "error", "moves", "sent_at")


class NewDebateSerializer(Body):
    account = serializers.UUIDField(required=False, help_text="The agent's oldest by default.")
    question = serializers.CharField(required=False, allow_blank=True, max_length=1_000)


class Prompt(WorkspaceView):
    serializer_class = PromptSerializer

    def get(self, request: Request, agent_id: UUID) -> Response:
        agent = Agent.objects.fetch(self.actor.workspace_id, agent_id)
        if not agent.is_persona:
            raise Conflict("A code agent has no prompt.")
        return self.one(agent.current_version)


class OneInsight(WorkspaceView):
    serializer_class = InsightSerializer

    def get(self, request: Request, agent_id: UUID, insight_id: UUID) -> Response:
        """The context and steps behind the decisions whose evidence names it."""
        insights = Insight.objects.filter(agent=agent_id)
        return self.one(insights.fetch(self.actor.workspace_id, insight_id))


class Debates(WorkspaceView):
    serializer_class = DebateSerializer

    @extend_schema(operation_id="debates_list", responses=DebateSerializer(many=True))
    def get(self, request: Request, agent_id: UUID) -> Response:
        """Newest first."""
        return self.many(debates.debates_of(self.actor, agent_id))

    @extend_schema(request=NewDebateSerializer, responses={201: DebateSerializer})
    def post(self, request: Request, agent_id: UUID) -> Response:
        Agent.objects.fetch(self.actor.workspace_id, agent_id)
        body = self.body(NewDebateSerializer)
        return self.one(debates.start_debate(self.actor, agent_id, **body), 201)


class OneDebate(WorkspaceView):
    serializer_class = DebateSerializer

    def get(self, request: Request, agent_id: UUID, debate_id: UUID) -> Response:
        own = Debate.objects.filter(agent=agent_id)
        return self.one(own.fetch(self.actor.workspace_id, debate_id))


class SendProposal(WorkspaceView):
    serializer_class = DecisionSerializer

    @extend_schema(request=None, responses=DecisionSerializer(many=True))
    def post(self, request: Request, agent_id: UUID, debate_id: UUID) -> Response:
        return self.many(debates.send_proposal(self.actor, agent_id, debate_id))


urlpatterns = [
    path(f"agent-studio/<uuid:agent_id>/{route}", view.as_view())
    for route, view in {
        "prompt": Prompt,
        "insights/<uuid:insight_id>": OneInsight,
        "debate": Debates,
        "debate/<uuid:debate_id>": OneDebate,
        "debate/<uuid:debate_id>/send": SendProposal,
    }.items()
]
