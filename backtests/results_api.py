"""REST routes that read finished backtests."""

from typing import Any
from uuid import UUID

from django.urls import path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.api.serializers import Body
from accounts.api.views import WorkspaceView
from backtests.charting import stored_chart
from backtests.comparison import compare
from backtests.results import done_backtest
from backtests.serializers import BacktestSummarySerializer


class ChartQuerySerializer(Body):
    symbol = serializers.CharField(required=False, trim_whitespace=False)
    first = serializers.IntegerField(required=False, min_value=0, help_text="A step, from 0.")
    stop = serializers.IntegerField(
        required=False, min_value=1, help_text="The step after it ends."
    )
    trade = serializers.IntegerField(
        required=False, min_value=1, help_text="A trade's number, from 1, in place of the others."
    )


class DifferenceOfBacktestsSerializer(serializers.Serializer):
    kind = serializers.CharField(help_text="`setting`, `parameter`, `limit` or `run`.")
    name = serializers.CharField()
    values = serializers.ListField(child=serializers.JSONField(allow_null=True))


class ComparisonSerializer(serializers.Serializer):
    backtests = BacktestSummarySerializer(many=True)
    windows = serializers.ListField(child=serializers.DictField(child=serializers.CharField()))
    same_data = serializers.BooleanField()
    same_window = serializers.BooleanField()
    differences = DifferenceOfBacktestsSerializer(many=True)
    warnings = serializers.ListField(child=serializers.CharField())


class Chart(WorkspaceView):
    @extend_schema(parameters=[ChartQuerySerializer], responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, backtest_id: UUID) -> Response:
        """Candles, equity and drawdown as columns. A step is one timestamp of the run."""
        backtest = done_backtest(self.actor, backtest_id)
        query = ChartQuerySerializer(data=request.query_params)
        query.is_valid(raise_exception=True)
        chosen: dict[str, Any] = query.validated_data
        return Response(stored_chart(backtest, **chosen))


class Compare(WorkspaceView):
    serializer_class = ComparisonSerializer

    @extend_schema(parameters=[OpenApiParameter("with", UUID, many=True, explode=True)])
    def get(self, request: Request, backtest_id: UUID) -> Response:
        """This backtest beside others. Every list in the reply is in their order."""
        return self.one(compare(self.actor, [backtest_id, *request.query_params.getlist("with")]))


urlpatterns = [
    path("backtests/<uuid:backtest_id>/chart", Chart.as_view()),
    path("backtests/<uuid:backtest_id>/compare", Compare.as_view()),
]
