from uuid import UUID

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.api.serializers import Body, Reply
from accounts.api.views import WorkspaceView
from agents.models import Agent, Run
from backtests.deployment.drift import drift_of
from backtests.deployment.ranges import range_of, set_drift_rule
from backtests.deployment.requirements import missing_steps, requirements_of, set_requirements
from backtests.deployment.standing import Record


class RequirementsSerializer(Body):
    backtested = serializers.BooleanField()
    validated = serializers.BooleanField()
    on_paper = serializers.BooleanField()
    paper_days = serializers.IntegerField()


class DriftRuleSerializer(Body):
    drop_to_approval = serializers.BooleanField()


class ReadinessSerializer(serializers.Serializer):
    steps = serializers.ListField(child=serializers.CharField(), help_text="Of what would run now.")
    paper_days = serializers.IntegerField()
    missing = serializers.ListField(child=serializers.CharField(), help_text="For real money.")
    versions = serializers.ListField(child=serializers.DictField())


class RunSerializer(Reply):
    agent_version = serializers.IntegerField(source="version.number")
    account = serializers.UUIDField(source="book.account_id")

    class Meta:
        model = Run
        fields = ["id", "agent_version", "account", "created_at", "ended_at", "ending"]


class DriftSerializer(serializers.Serializer):
    bars = serializers.IntegerField()
    since = serializers.DateTimeField(allow_null=True, help_text="Its first bar that is kept.")
    backtest_pnl = serializers.FloatField()
    run_pnl = serializers.FloatField()
    difference = serializers.FloatField()
    causes = serializers.DictField(child=serializers.FloatField())
    range = serializers.DictField()
    trades = serializers.ListField(child=serializers.DictField())


class WorkspaceRequirements(WorkspaceView):
    serializer_class = RequirementsSerializer

    def get(self, request: Request) -> Response:
        return self.one(requirements_of(self.actor.workspace_id))

    def patch(self, request: Request) -> Response:
        changes = self.body(RequirementsSerializer, partial=True)
        return self.one(set_requirements(self.actor, **changes))


class Readiness(WorkspaceView):
    serializer_class = ReadinessSerializer

    def get(self, request: Request, agent_id: UUID) -> Response:
        agent = Agent.objects.fetch(self.actor.workspace_id, agent_id)
        present = (record := Record(agent)).present()
        versions = agent.versions.only("number").order_by("-number")
        return self.one(
            {
                "steps": present.steps,
                "paper_days": present.paper_days,
                "missing": missing_steps(agent, present),
                "versions": [{"number": v.number, "steps": record.steps_of(v)} for v in versions],
            }
        )


class Rule(WorkspaceView):
    serializer_class = DriftRuleSerializer

    def get(self, request: Request, agent_id: UUID) -> Response:
        agent = Agent.objects.fetch(self.actor.workspace_id, agent_id)
        return self.one({"drop_to_approval": hasattr(agent, "drift_rule")})

    def patch(self, request: Request, agent_id: UUID) -> Response:
        Agent.objects.fetch(self.actor.workspace_id, agent_id)
        body = self.body(DriftRuleSerializer)
        set_drift_rule(self.actor, agent_id, drops=body["drop_to_approval"])
        return self.one(body)


class Runs(WorkspaceView):
    serializer_class = RunSerializer

    @extend_schema(responses=RunSerializer(many=True))
    def get(self, request: Request, agent_id: UUID) -> Response:
        agent = Agent.objects.fetch(self.actor.workspace_id, agent_id)
        return self.many(agent.runs.select_related("version", "book").order_by("-created_at"))


class Drift(WorkspaceView):
    serializer_class = DriftSerializer

    def get(self, request: Request, run_id: UUID) -> Response:
        run = Run.objects.fetch(self.actor.workspace_id, run_id)
        return self.one(drift_of(run) | {"range": range_of(run)})


_AGENT = "agent-studio/<uuid:agent_id>"
urlpatterns = [
    path("requirements", WorkspaceRequirements.as_view()),
    path(f"{_AGENT}/readiness", Readiness.as_view()),
    path(f"{_AGENT}/drift-rule", Rule.as_view()),
    path(f"{_AGENT}/runs", Runs.as_view()),
    path("runs/<uuid:run_id>/drift", Drift.as_view()),
]
