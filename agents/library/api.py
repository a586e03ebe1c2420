from uuid import UUID

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.api.views import WorkspaceView
from agents.library import actions
from agents.library.models import CustomIndicator
from agents.library.serializers import (
    CustomIndicatorChangeSerializer,
    CustomIndicatorSerializer,
    CustomIndicatorSummarySerializer,
    IndicatorVersionSerializer,
    NewCustomIndicatorSerializer,
)
from agents.serializers import AgentSerializer


class _IndicatorView(WorkspaceView):
    serializer_class: type = CustomIndicatorSerializer

    def indicator(self, indicator_id: UUID) -> CustomIndicator:
        return CustomIndicator.objects.fetch(self.actor.workspace_id, indicator_id)


class Indicators(WorkspaceView):
    serializer_class = CustomIndicatorSummarySerializer

    @extend_schema(
        operation_id="custom_indicators_list", responses=CustomIndicatorSummarySerializer(many=True)
    )
    def get(self, request: Request) -> Response:
        return self.many(actions.indicators_of(self.actor))

    @extend_schema(request=NewCustomIndicatorSerializer, responses={201: CustomIndicatorSerializer})
    def post(self, request: Request) -> Response:
        indicator = actions.create_indicator(self.actor, **self.body(NewCustomIndicatorSerializer))
        return Response(CustomIndicatorSerializer(indicator).data, 201)


class OneIndicator(_IndicatorView):
    def get(self, request: Request, indicator_id: UUID) -> Response:
        return self.one(self.indicator(indicator_id))

    @extend_schema(request=CustomIndicatorChangeSerializer)
    def patch(self, request: Request, indicator_id: UUID) -> Response:
        self.indicator(indicator_id)
        body = self.body(CustomIndicatorChangeSerializer)
        return self.one(actions.update_indicator(self.actor, indicator_id, **body))

    def delete(self, request: Request, indicator_id: UUID) -> Response:
        actions.delete_indicator(self.actor, indicator_id)
        return Response(status=204)


class Versions(_IndicatorView):
    serializer_class = IndicatorVersionSerializer

    @extend_schema(
        operation_id="custom_indicators_versions_list",
        responses=IndicatorVersionSerializer(many=True),
    )
    def get(self, request: Request, indicator_id: UUID) -> Response:
        versions = self.indicator(indicator_id).versions
        return self.many(versions.select_related("author").order_by("-number"))


class OneVersion(_IndicatorView):
    serializer_class = IndicatorVersionSerializer

    def get(self, request: Request, indicator_id: UUID, number: int) -> Response:
        return self.one(actions.version_of(self.indicator(indicator_id), number))


class Restore(_IndicatorView):
    @extend_schema(request=None)
    def post(self, request: Request, indicator_id: UUID, number: int) -> Response:
        return self.one(actions.restore_indicator(self.actor, indicator_id, number))


class Unpin(WorkspaceView):
    serializer_class = AgentSerializer

    @extend_schema(request=None)
    def post(self, request: Request, agent_id: UUID) -> Response:
        return self.one(actions.unpin_agent(self.actor, agent_id))


_ONE = "custom-indicators/<uuid:indicator_id>"

urlpatterns = [
    path("custom-indicators", Indicators.as_view()),
    path(_ONE, OneIndicator.as_view()),
    path(f"{_ONE}/versions", Versions.as_view()),
    path(f"{_ONE}/versions/<int:number>", OneVersion.as_view()),
    path(f"{_ONE}/versions/<int:number>/restore", Restore.as_view()),
    path("agent-studio/<uuid:agent_id>/unpin", Unpin.as_view()),
]
