from django.http import HttpResponse, JsonResponse
from django.urls import path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request

from accounts.api.serializers import Body
from accounts.api.views import WorkspaceView
from accounts.deferred import Deferred
from agents.serializers import SettingsFields, take_settings
from backtests.executors.actions import prepare_trial
from risk.core.executors.kinds import KINDS


class ExecutorTrialSerializer(SettingsFields, Body):
    kind = serializers.ChoiceField(list(KINDS))
    config = serializers.DictField(help_text="See /api/executor-schemas. It needs no symbol.")
    dataset = serializers.UUIDField()
    start = serializers.DateField(required=False, allow_null=True)
    end = serializers.DateField(required=False, allow_null=True)


class Trial(WorkspaceView):
    @extend_schema(request=ExecutorTrialSerializer, responses=OpenApiTypes.OBJECT)
    def post(self, request: Request) -> HttpResponse:
        """Gives `metrics`, `trades`, `equity` and how it ended. It stores nothing."""
        body = self.body(ExecutorTrialSerializer)
        trial = prepare_trial(self.actor, settings=take_settings(body), **body)
        return Deferred(lambda: JsonResponse(trial.run()))


urlpatterns = [path("executors/backtest", Trial.as_view())]
