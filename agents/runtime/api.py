from uuid import UUID

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.access import Permission
from accounts.api.serializers import Body
from accounts.api.views import WorkspaceView
from agents.models import Agent
from agents.playbooks.actions import start
from agents.playbooks.config import CONFIG_HELP
from agents.runtime import control, limit_changes
from agents.serializers import AgentSerializer
from brokers.models import ClosedTrade
from brokers.serializers import ClosedTradeSerializer
from risk import approvals
from risk.decision_feed import OldestFirst
from risk.serializers import DecisionSerializer, KillSerializer


class StartSerializer(Body):
    strategy = serializers.CharField(
        required=False, allow_null=True, allow_blank=True, help_text="Of a persona: an id."
    )
    config = serializers.JSONField(required=False, allow_null=True, help_text=CONFIG_HELP)
    confirmation = serializers.CharField(required=False, help_text="Only real money needs it.")


class _AgentView(WorkspaceView):
    serializer_class = AgentSerializer
    permission_to_change = Permission.HALT


class Start(_AgentView):
    permission_to_change = Permission.TRADE

    @extend_schema(request=StartSerializer)
    def post(self, request: Request, agent_id: UUID) -> Response:
        """A dry run leaves the status as it is. The journal's summary shows how far it is."""
        agent = Agent.objects.fetch(self.actor.workspace_id, agent_id)
        start(self.actor, agent_id, **self.body(StartSerializer), by_person=True)
        agent.refresh_from_db()
        return self.one(agent)


class Stop(_AgentView):
    @extend_schema(request=None)
    def post(self, request: Request, agent_id: UUID) -> Response:
        return self.one(control.stop_agent(self.actor, agent_id))


class Kill(_AgentView):
    @extend_schema(request=KillSerializer)
    def post(self, request: Request, agent_id: UUID) -> Response:
        return self.one(control.kill_agent(self.actor, agent_id, **self.body(KillSerializer)))


class Resume(_AgentView):
    @extend_schema(request=None)
    def post(self, request: Request, agent_id: UUID) -> Response:
        return self.one(control.resume_agent(self.actor, agent_id))


class ResetBreaker(_AgentView):
    @extend_schema(request=None)
    def post(self, request: Request, agent_id: UUID) -> Response:
        return self.one(control.reset_agent_breakers(self.actor, agent_id))


class Decisions(WorkspaceView):
    serializer_class = DecisionSerializer

    @extend_schema(responses=DecisionSerializer(many=True))
    def get(self, request: Request, agent_id: UUID) -> Response:
        """Oldest first."""
        Agent.objects.fetch(self.actor.workspace_id, agent_id)
        return self.many(OldestFirst(self.actor, agent_id))


class Approve(WorkspaceView):
    serializer_class = DecisionSerializer
    permission_to_change = Permission.APPROVE

    @extend_schema(request=None)
    def post(self, request: Request, agent_id: UUID, seq: int) -> Response:
        """It is judged again at the current price, so read the verdict in the reply."""
        return self.one(approvals.approve(self.actor, agent_id, seq))


class Reject(Approve):
    @extend_schema(request=None)
    def post(self, request: Request, agent_id: UUID, seq: int) -> Response:
        return self.one(approvals.reject(self.actor, agent_id, seq))


class Trades(WorkspaceView):
    serializer_class = ClosedTradeSerializer

    @extend_schema(responses=ClosedTradeSerializer(many=True))
    def get(self, request: Request, agent_id: UUID) -> Response:
        """Closed paper trades, in order of exit."""
        agent = Agent.objects.fetch(self.actor.workspace_id, agent_id)
        trades = ClosedTrade.objects.within(agent.workspace_id).filter(book__agent_id=agent.id)
        return self.many(trades.select_related("book").order_by("id"))


class ApproveChange(WorkspaceView):
    permission_to_change = Permission.SET_LIMITS

    @extend_schema(request=None, responses={204: None})
    def post(self, request: Request, change_id: UUID) -> Response:
        limit_changes.approve_change(self.actor, change_id)
        return Response(status=204)


class RejectChange(ApproveChange):
    @extend_schema(request=None, responses={204: None})
    def post(self, request: Request, change_id: UUID) -> Response:
        limit_changes.reject_change(self.actor, change_id)
        return Response(status=204)


urlpatterns = [
    path(f"agent-studio/<uuid:agent_id>/{route}", view.as_view())
    for route, view in {
        "start": Start,
        "stop": Stop,
        "kill": Kill,
        "resume": Resume,
        "reset-breaker": ResetBreaker,
        "decisions": Decisions,
        "decisions/<int:seq>/approve": Approve,
        "decisions/<int:seq>/reject": Reject,
        "trades": Trades,
    }.items()
]
urlpatterns += [
    path("limit-changes/<uuid:change_id>/approve", ApproveChange.as_view()),
    path("limit-changes/<uuid:change_id>/reject", RejectChange.as_view()),
]
