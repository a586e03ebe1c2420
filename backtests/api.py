from uuid import UUID

from django.urls import path
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.api.views import WorkspaceView
from agents.models import Agent
from agents.serializers import take_settings
from backtests.actions import backtests_of, cancel_backtest, delete_backtest, start_backtest
from backtests.models import Backtest
from backtests.serializers import (
    BacktestSerializer,
    BacktestSummarySerializer,
    NewBacktestSerializer,
    TradeSerializer,
)


class Backtests(WorkspaceView):
    serializer_class = BacktestSummarySerializer

    @extend_schema(
        operation_id="backtests_list",
        parameters=[OpenApiParameter("agent", UUID, description="Only this agent's.")],
        responses=BacktestSummarySerializer(many=True),
    )
    def get(self, request: Request) -> Response:
        backtests = backtests_of(self.actor)
        if agent_id := request.query_params.get("agent"):
            agent = Agent.objects.fetch(self.actor.workspace_id, agent_id)
            backtests = backtests.filter(version__agent=agent)
        return self.many(backtests)

    @extend_schema(request=NewBacktestSerializer, responses={201: BacktestSummarySerializer})
    def post(self, request: Request) -> Response:
        body = self.body(NewBacktestSerializer)
        agent_id, dataset_id, settings = body.pop("agent"), body.pop("dataset"), take_settings(body)
        backtest = start_backtest(self.actor, agent_id, dataset_id, settings=settings, **body)
        return self.one(backtest, 201)


class OneBacktest(WorkspaceView):
    serializer_class = BacktestSerializer

    def get(self, request: Request, backtest_id: UUID) -> Response:
        backtests = Backtest.objects.select_related("version", "dataset", "detail")
        return self.one(
            backtests.defer("detail__equity").fetch(self.actor.workspace_id, backtest_id)
        )

    def delete(self, request: Request, backtest_id: UUID) -> Response:
        delete_backtest(self.actor, backtest_id)
        return Response(status=204)


class Cancel(WorkspaceView):
    serializer_class = BacktestSummarySerializer

    @extend_schema(request=None)
    def post(self, request: Request, backtest_id: UUID) -> Response:
        return self.one(cancel_backtest(self.actor, backtest_id))


class Trades(WorkspaceView):
    serializer_class = TradeSerializer

    @extend_schema(responses=TradeSerializer(many=True))
    def get(self, request: Request, backtest_id: UUID) -> Response:
        """In order of exit."""
        backtest = Backtest.objects.fetch(self.actor.workspace_id, backtest_id)
        return self.many(backtest.trades.order_by("number"))


urlpatterns = [
    path("backtests", Backtests.as_view()),
    path("backtests/<uuid:backtest_id>", OneBacktest.as_view()),
    path("backtests/<uuid:backtest_id>/cancel", Cancel.as_view()),
    path("backtests/<uuid:backtest_id>/trades", Trades.as_view()),
]
