from uuid import UUID

from django.http import HttpResponse, JsonResponse
from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.api.serializers import Body, stating
from accounts.api.views import WorkspaceView
from accounts.deferred import Deferred
from accounts.errors import Conflict
from agents.checks import MAX_CODE_LENGTH
from agents.history.api import ForkNameSerializer
from agents.models import Agent
from agents.serializers import AgentSerializer, SettingsFields, take_settings
from backtests.models import Backtest
from backtests.workbench.dry_runs import MOST_BARS, USUAL_BARS, DryRun, prepare_dry_run
from backtests.workbench.forks import fork_backtest


class NewDryRunSerializer(SettingsFields, Body):
    code = serializers.CharField(
        required=False,
        trim_whitespace=False,
        help_text="The saved code by default.",
        max_length=MAX_CODE_LENGTH,
    )
    dataset = serializers.UUIDField(required=False)
    datasets = serializers.ListField(child=serializers.UUIDField(), required=False, max_length=25)
    params = serializers.DictField(required=False, help_text="Overrides the agent's own.")
    bars = stating(
        serializers.IntegerField(required=False, help_text=f"The last {USUAL_BARS} by default."),
        minimum=2,
        maximum=MOST_BARS,
    )


class DryRunSerializer(serializers.Serializer):
    symbols = serializers.ListField(child=serializers.CharField())
    synthetic = serializers.BooleanField()
    bars = serializers.IntegerField()
    first_time = serializers.DateTimeField()
    last_time = serializers.DateTimeField()
    params = serializers.DictField()
    signals = serializers.ListField(child=serializers.DictField())
    trades = serializers.ListField(child=serializers.DictField())
    output = serializers.CharField()
    final_state = serializers.DictField()
    metrics = serializers.DictField(allow_null=True)
    warnings = serializers.ListField(child=serializers.CharField())
    error = serializers.CharField(allow_null=True)
    seconds = serializers.FloatField()


class DryRuns(WorkspaceView):
    serializer_class = DryRunSerializer

    @extend_schema(request=NewDryRunSerializer)
    def post(self, request: Request, agent_id: UUID) -> HttpResponse:
        """Runs the code on recent bars, and stores nothing. Its failure is a 200 with `error`."""
        Agent.objects.fetch(self.actor.workspace_id, agent_id)
        body = self.body(NewDryRunSerializer)
        ids = [*filter(None, [body.pop("dataset", None)]), *body.pop("datasets", [])]
        prepared = prepare_dry_run(self.actor, agent_id, *ids, settings=take_settings(body), **body)
        return Deferred(lambda: _reply(prepared))


def _reply(prepared: DryRun) -> HttpResponse:
    try:
        return JsonResponse(prepared.run())
    except Conflict as refusal:
        return JsonResponse({"detail": str(refusal)}, status=refusal.status)


class ForkOfBacktest(WorkspaceView):
    serializer_class = AgentSerializer

    @extend_schema(request=ForkNameSerializer, responses={201: AgentSerializer})
    def post(self, request: Request, backtest_id: UUID) -> Response:
        """A new agent with the version, parameters and settings that ran."""
        Backtest.objects.fetch(self.actor.workspace_id, backtest_id)
        body = self.body(ForkNameSerializer)
        return self.one(fork_backtest(self.actor, backtest_id, **body), 201)


urlpatterns = [
    path("agent-studio/<uuid:agent_id>/dry-run", DryRuns.as_view()),
    path("backtests/<uuid:backtest_id>/fork", ForkOfBacktest.as_view()),
]
