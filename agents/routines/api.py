from typing import Any
from uuid import UUID

from django.http import HttpResponse, JsonResponse
from django.urls import path
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.api.serializers import Body, Reply, stating
from accounts.api.views import WorkspaceView
from accounts.deferred import Deferred
from accounts.errors import Conflict
from agents.routines import actions
from agents.routines.example import RULES
from agents.routines.models import Routine
from agents.routines.running import MOST_BARS, MOST_SYMBOLS, run_routine
from agents.serializers import ParameterSerializer


class RoutineSerializer(Reply):
    parameters = serializers.SerializerMethodField()

    class Meta:
        model = Routine
        fields = (
            *("id", "name", "agent", "description", "code", "parameters", "version", "by_agent"),
            "created_at",
        )

    @extend_schema_field(ParameterSerializer(many=True))
    def get_parameters(self, routine: Routine) -> Any:
        return ParameterSerializer(routine.parameters.values(), many=True).data


class _RoutineFields(Body):
    code = serializers.CharField(
        trim_whitespace=False, help_text=RULES, max_length=actions.MAX_CODE
    )
    description = serializers.CharField(
        required=False, allow_blank=True, max_length=actions.MAX_DESCRIPTION
    )


class NewRoutineSerializer(_RoutineFields):
    name = stating(serializers.CharField(), maxLength=60)
    agent = serializers.UUIDField(required=False, allow_null=True, help_text="Null is every agent.")


class RoutineChangeSerializer(_RoutineFields):
    base_version = serializers.IntegerField(required=False)


class RoutineTrialSerializer(Body):
    datasets = serializers.ListField(child=serializers.UUIDField(), max_length=MOST_SYMBOLS)
    params = serializers.DictField(required=False)
    bars = stating(serializers.IntegerField(required=False), minimum=1, maximum=MOST_BARS)


class RoutineResultSerializer(serializers.Serializer):
    result = serializers.DictField()
    output = serializers.CharField()


class _RoutineView(WorkspaceView):
    serializer_class = RoutineSerializer


class Routines(_RoutineView):
    @extend_schema(operation_id="routines_list", responses=RoutineSerializer(many=True))
    def get(self, request: Request) -> Response:
        return self.many(actions.routines_of(self.actor))

    @extend_schema(request=NewRoutineSerializer, responses={201: RoutineSerializer})
    def post(self, request: Request) -> Response:
        return self.one(actions.create_routine(self.actor, **self.body(NewRoutineSerializer)), 201)


class OneRoutine(_RoutineView):
    def get(self, request: Request, routine_id: UUID) -> Response:
        return self.one(Routine.objects.fetch(self.actor.workspace_id, routine_id))

    @extend_schema(request=RoutineChangeSerializer)
    def patch(self, request: Request, routine_id: UUID) -> Response:
        Routine.objects.fetch(self.actor.workspace_id, routine_id)
        body = self.body(RoutineChangeSerializer, partial=True)
        return self.one(actions.update_routine(self.actor, routine_id, **body))

    def delete(self, request: Request, routine_id: UUID) -> Response:
        actions.delete_routine(self.actor, routine_id)
        return Response(status=204)


class Trial(_RoutineView):
    @extend_schema(request=RoutineTrialSerializer, responses=RoutineResultSerializer)
    def post(self, request: Request, routine_id: UUID) -> HttpResponse:
        """On the datasets' latest bars. It stores nothing, and a routine that fails is a 409."""
        Routine.objects.fetch(self.actor.workspace_id, routine_id)
        trial = actions.prepare_trial(self.actor, routine_id, **self.body(RoutineTrialSerializer))

        def run() -> HttpResponse:
            try:
                return JsonResponse(run_routine(*trial)._asdict())
            except Conflict as failure:
                return JsonResponse({"detail": str(failure)}, status=failure.status)

        return Deferred(run)


urlpatterns = [
    path("routines", Routines.as_view()),
    path("routines/<uuid:routine_id>", OneRoutine.as_view()),
    path("routines/<uuid:routine_id>/run", Trial.as_view()),
]
