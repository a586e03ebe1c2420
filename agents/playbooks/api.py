from typing import Any
from uuid import UUID

from django.http import HttpResponse
from django.urls import path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.access import Permission
from accounts.api.serializers import Body, Reply
from accounts.api.views import WorkspaceView
from accounts.limits import MAX_NAME
from agents.models import Agent
from agents.playbooks import actions, files, journal, proposals
from agents.playbooks.config import CONFIG_HELP
from agents.playbooks.models import Strategy, StrategyVersion
from agents.playbooks.sessions import why_not_ready
from agents.playbooks.strategies import fetch_strategy, strategies_of
from agents.serializers import AgentSerializer


class StrategyVersionSerializer(Reply):
    class Meta:
        model = StrategyVersion
        fields = (
            *("number", "created_at", "name", "description"),
            *("instructions", "config", "by_agent"),
        )


class StrategySerializer(Reply):
    id = serializers.CharField(source="key")
    name = serializers.CharField(source="current.name")
    description = serializers.CharField(source="current.description")
    instructions = serializers.CharField(source="current.instructions")
    config = serializers.JSONField(source="current.config")
    trades = serializers.BooleanField(source="current.trades")
    obstacle = serializers.SerializerMethodField(help_text="Why it cannot run for real yet.")

    class Meta:
        model = Strategy
        fields = (
            *("id", "agent", "version", "name", "description", "instructions", "config"),
            *("trades", "obstacle", "proposal", "created_at"),
        )

    def get_obstacle(self, strategy: Strategy) -> str:
        return why_not_ready(strategy.current, strategy.current.settings)


class NewStrategySerializer(Body):
    name = serializers.CharField(max_length=MAX_NAME)
    description = serializers.CharField(
        required=False, allow_blank=True, max_length=actions.MAX_DESCRIPTION
    )
    instructions = serializers.CharField(max_length=actions.MAX_INSTRUCTIONS)
    config = serializers.JSONField(required=False, allow_null=True, help_text=CONFIG_HELP)


class StrategyChangeSerializer(NewStrategySerializer):
    base_version = serializers.IntegerField(required=False)


class StrategyFileSerializer(Body):
    file = serializers.FileField()


class ConfirmProposalSerializer(Body):
    proposal = serializers.CharField(help_text="The id of the proposal that you read.")
    confirmation = serializers.CharField(required=False, help_text="Only real money needs it.")


class JournalQuerySerializer(Body):
    section = serializers.CharField(required=False, help_text=journal.SECTIONS)
    before = serializers.IntegerField(
        required=False, min_value=1, max_value=10**9, help_text="For a run: only earlier ticks."
    )


class _AgentsView(WorkspaceView):
    serializer_class: Any = StrategySerializer

    def initial(self, request: Request, *args: Any, **ids: Any) -> None:
        """Another workspace's agent is a 404, whatever the body."""
        super().initial(request, *args, **ids)
        self.agent = Agent.objects.fetch(self.actor.workspace_id, ids["agent_id"])


class Strategies(_AgentsView):
    @extend_schema(operation_id="strategies_list", responses=StrategySerializer(many=True))
    def get(self, request: Request, agent_id: UUID) -> Response:
        return self.many(strategies_of(self.actor, agent_id))

    @extend_schema(request=NewStrategySerializer, responses={201: StrategySerializer})
    def post(self, request: Request, agent_id: UUID) -> Response:
        body = self.body(NewStrategySerializer)
        return self.one(actions.create_strategy(self.actor, agent_id, **body), 201)


class Import(_AgentsView):
    parser_classes = [MultiPartParser]

    @extend_schema(request=StrategyFileSerializer, responses={201: StrategySerializer})
    def post(self, request: Request, agent_id: UUID) -> Response:
        content = self.body(StrategyFileSerializer)["file"].read(files.MAX_BYTES + 1)
        return self.one(actions.import_strategy(self.actor, agent_id, content), 201)


class OneStrategy(_AgentsView):
    def get(self, request: Request, agent_id: UUID, strategy_id: str) -> Response:
        return self.one(fetch_strategy(self.actor, agent_id, strategy_id))

    @extend_schema(request=StrategyChangeSerializer)
    def patch(self, request: Request, agent_id: UUID, strategy_id: str) -> Response:
        body = self.body(StrategyChangeSerializer, partial=True)
        return self.one(actions.update_strategy(self.actor, agent_id, strategy_id, **body))

    def delete(self, request: Request, agent_id: UUID, strategy_id: str) -> Response:
        actions.delete_strategy(self.actor, agent_id, strategy_id)
        return Response(status=204)


class Versions(_AgentsView):
    serializer_class = StrategyVersionSerializer

    @extend_schema(responses=StrategyVersionSerializer(many=True))
    def get(self, request: Request, agent_id: UUID, strategy_id: str) -> Response:
        strategy = fetch_strategy(self.actor, agent_id, strategy_id)
        return self.many(strategy.versions.order_by("number"))


class Export(_AgentsView):
    @extend_schema(responses={(200, "text/markdown"): OpenApiTypes.STR})
    def get(self, request: Request, agent_id: UUID, strategy_id: str) -> HttpResponse:
        return download(fetch_strategy(self.actor, agent_id, strategy_id).current)


class Confirm(_AgentsView):
    permission_to_change = Permission.APPROVE

    @extend_schema(request=ConfirmProposalSerializer, responses=AgentSerializer)
    def post(self, request: Request, agent_id: UUID, strategy_id: str) -> Response:
        """Starts what the agent proposed."""
        body = self.body(ConfirmProposalSerializer)
        proposals.confirm_proposal(self.actor, agent_id, strategy_id, **body)
        self.agent.refresh_from_db()
        return Response(AgentSerializer(self.agent).data)


class Dismiss(Confirm):
    @extend_schema(request=None, responses={204: None})
    def post(self, request: Request, agent_id: UUID, strategy_id: str) -> Response:
        proposals.dismiss_proposal(self.actor, agent_id, strategy_id)
        return Response(status=204)


class JournalSection(_AgentsView):
    @extend_schema(parameters=[JournalQuerySerializer], responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, agent_id: UUID) -> Response:
        """Reading a finished dry run counts as having seen it, if the token may approve."""
        query = JournalQuerySerializer(data=request.query_params)
        query.is_valid(raise_exception=True)
        return Response(journal.read(self.actor, agent_id, **query.validated_data, by_person=True))


class Learning(_AgentsView):
    def delete(self, request: Request, agent_id: UUID, learning_id: int) -> Response:
        journal.delete_learning(self.actor, agent_id, learning_id)
        return Response(status=204)


def download(version: StrategyVersion) -> HttpResponse:
    headers = {"Content-Disposition": 'attachment; filename="strategy.md"'}
    return HttpResponse(files.exported(version), "text/markdown; charset=utf-8", headers=headers)


_ONE = "strategies/<str:strategy_id>"
urlpatterns = [
    path(f"agent-studio/<uuid:agent_id>/{route}", view.as_view())
    for route, view in {
        "strategies": Strategies,
        "strategy-files": Import,
        _ONE: OneStrategy,
        f"{_ONE}/versions": Versions,
        f"{_ONE}/strategy.md": Export,
        f"{_ONE}/confirm": Confirm,
        f"{_ONE}/dismiss": Dismiss,
        "journal": JournalSection,
        "journal/learnings/<int:learning_id>": Learning,
    }.items()
]
