from collections.abc import Callable
from uuid import UUID

from django.urls import path
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.api.views import WorkspaceView
from agents.models import Agent
from agents.serializers import take_settings
from backtests.actions import (
    backtests_of,
    cancel_backtest,
    delete_backtest,
    draft_backtest,
    repeat_backtest,
    start_backtest,
)
from backtests.models import Backtest
from backtests.personas.actions import restart_backtest, resume_backtest, stop_backtest
from backtests.personas.estimate import estimate_of
from backtests.personas.serializers import BacktestDecisionSerializer, EstimateSerializer
from backtests.serializers import (
    BacktestSerializer,
    BacktestSummarySerializer,
    NewBacktestSerializer,
    TradeSerializer,
)


def _given_to(action: Callable[..., Backtest], view: WorkspaceView) -> Backtest:
    body = view.body(NewBacktestSerializer)
    dataset_ids = [*filter(None, [body.pop("dataset", None)]), *body.pop("datasets", [])]
    agent_id, settings = body.pop("agent"), take_settings(body)
    return action(view.actor, agent_id, *dataset_ids, settings=settings, **body)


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
        return self.one(_given_to(start_backtest, self), 201)


class Estimates(WorkspaceView):
    serializer_class = EstimateSerializer

    @extend_schema(request=NewBacktestSerializer)
    def post(self, request: Request) -> Response:
        """What this backtest of a persona would cost. Nothing is started or spent."""
        return self.one(estimate_of(_given_to(draft_backtest, self)))


class OneBacktest(WorkspaceView):
    serializer_class = BacktestSerializer

    def get(self, request: Request, backtest_id: UUID) -> Response:
        backtests = Backtest.objects.select_related("version", "dataset", "detail")
        return self.one(
            backtests.defer("detail__equity", "detail__outline").fetch(
                self.actor.workspace_id, backtest_id
            )
        )

    def delete(self, request: Request, backtest_id: UUID) -> Response:
        delete_backtest(self.actor, backtest_id)
        return Response(status=204)


class Cancel(WorkspaceView):
    serializer_class = BacktestSummarySerializer

    @extend_schema(request=None)
    def post(self, request: Request, backtest_id: UUID) -> Response:
        return self.one(cancel_backtest(self.actor, backtest_id))


class Stop(WorkspaceView):
    serializer_class = BacktestSummarySerializer

    @extend_schema(request=None)
    def post(self, request: Request, backtest_id: UUID) -> Response:
        """A persona finishes the decision under way, and the result so far is kept."""
        return self.one(stop_backtest(self.actor, backtest_id))


class Resume(WorkspaceView):
    serializer_class = BacktestSummarySerializer

    @extend_schema(request=None)
    def post(self, request: Request, backtest_id: UUID) -> Response:
        """An interrupted run goes on after its last decision."""
        return self.one(resume_backtest(self.actor, backtest_id))


class Restart(WorkspaceView):
    serializer_class = BacktestSummarySerializer

    @extend_schema(request=None)
    def post(self, request: Request, backtest_id: UUID) -> Response:
        """An interrupted run drops its decisions and memories, and starts afresh."""
        return self.one(restart_backtest(self.actor, backtest_id))


class Repeat(WorkspaceView):
    serializer_class = BacktestSummarySerializer

    @extend_schema(request=None, responses={201: BacktestSummarySerializer})
    def post(self, request: Request, backtest_id: UUID) -> Response:
        """A new backtest like this one. A persona's is played from the recorded replies."""
        return self.one(repeat_backtest(self.actor, backtest_id), 201)


class Decisions(WorkspaceView):
    serializer_class = BacktestDecisionSerializer

    @extend_schema(responses=BacktestDecisionSerializer(many=True))
    def get(self, request: Request, backtest_id: UUID) -> Response:
        """A persona's, oldest first, while it runs too."""
        backtest = Backtest.objects.fetch(self.actor.workspace_id, backtest_id)
        return self.many(backtest.decisions.order_by("number"))


class Trades(WorkspaceView):
    serializer_class = TradeSerializer

    @extend_schema(responses=TradeSerializer(many=True))
    def get(self, request: Request, backtest_id: UUID) -> Response:
        """In order of exit."""
        backtest = Backtest.objects.fetch(self.actor.workspace_id, backtest_id)
        return self.many(backtest.trades.order_by("number"))


urlpatterns = [
    path("backtests", Backtests.as_view()),
    path("backtests/estimate", Estimates.as_view()),
    path("backtests/<uuid:backtest_id>", OneBacktest.as_view()),
    path("backtests/<uuid:backtest_id>/cancel", Cancel.as_view()),
    path("backtests/<uuid:backtest_id>/stop", Stop.as_view()),
    path("backtests/<uuid:backtest_id>/resume", Resume.as_view()),
    path("backtests/<uuid:backtest_id>/restart", Restart.as_view()),
    path("backtests/<uuid:backtest_id>/repeat", Repeat.as_view()),
    path("backtests/<uuid:backtest_id>/decisions", Decisions.as_view()),
    path("backtests/<uuid:backtest_id>/trades", Trades.as_view()),
]
