from typing import Any
from uuid import UUID

from django.urls import path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.access import Permission
from accounts.api.serializers import Body, TimeField
from accounts.api.views import WorkspaceView
from accounts.errors import Conflict
from brokers.serializers import ExactField, ExactReply, OrderSerializer
from risk.core.executors.kinds import KINDS, schemas
from risk.executors import actions, records
from risk.executors.models import Executor, ExecutorFill, ExecutorStatus

KIND_NAMES = list(KINDS)


class PlanSerializer(Body):
    agent = serializers.UUIDField(help_text="In whose book, and under whose autonomy and limits.")
    account = serializers.UUIDField(required=False, help_text="If the agent runs on several.")
    kind = serializers.ChoiceField(KIND_NAMES)
    config = serializers.DictField(help_text="See /api/executor-schemas.")


class NewExecutorSerializer(PlanSerializer):
    reasoning = serializers.CharField(
        required=False, allow_blank=True, max_length=actions.MAX_REASONING
    )


class ExecutorFilterSerializer(serializers.Serializer):
    agent = serializers.UUIDField(required=False, source="book__agent_id")
    kind = serializers.ChoiceField(KIND_NAMES, required=False)
    status = serializers.ChoiceField(ExecutorStatus.values, required=False)


class StopExecutorSerializer(Body):
    close = serializers.BooleanField(required=False, help_text="Also close its position.")


class ExecutorSerializer(ExactReply):
    """Of a row of `executors_of`."""

    agent = serializers.UUIDField(source="book.agent_id")
    account = serializers.UUIDField(source="book.account_id")
    status = serializers.CharField()
    config = serializers.DictField()
    commitment = ExactField(source="settings.commitment")
    fill_count = serializers.IntegerField()
    fees = ExactField()
    pnl = ExactField(help_text="Of its closed trades, net of their fees.")
    decision = serializers.IntegerField(help_text="The `seq` by which it is approved.")

    class Meta:
        model = Executor
        fields = [
            *("id", "number", "agent", "account", "kind", "symbol", "config", "status", "reason"),
            *("commitment", "reserved", "fill_count", "fees", "pnl", "decision"),
            *("created_at", "started_at", "ended_at"),
        ]


class ExecutorFillSerializer(ExactReply):
    client_id = serializers.CharField(source="fill.order.client_id")
    action = serializers.CharField(source="fill.order.action")
    quantity = ExactField(source="fill.quantity")
    price = ExactField(source="fill.price")
    fee = ExactField(source="fill.fee")
    time = TimeField(source="fill.time")

    class Meta:
        model = ExecutorFill
        fields = ["client_id", "action", "quantity", "price", "fee", "pnl", "time"]


class FirstOrderSerializer(serializers.Serializer):
    action = serializers.CharField()
    kind = serializers.SerializerMethodField()
    price = ExactField(allow_null=True)
    amount = ExactField(allow_null=True)
    quantity = ExactField(allow_null=True)
    stop_loss = ExactField(allow_null=True)
    take_profit = ExactField(allow_null=True)

    def get_kind(self, intent: Any) -> str:
        return intent.kind or "market"


class ForesightSerializer(serializers.Serializer):
    verdict = serializers.CharField(source="ruling.verdict")
    reason = serializers.CharField(source="ruling.reason")
    commitment = ExactField()
    orders = FirstOrderSerializer(many=True, help_text="Those that it would begin with.")


class Schemas(WorkspaceView):
    @extend_schema(responses=OpenApiTypes.OBJECT)
    def get(self, request: Request) -> Response:
        """The JSON schema of each kind's config."""
        return Response(schemas())


class _ExecutorView(WorkspaceView):
    serializer_class: type[serializers.Serializer] = ExecutorSerializer

    def plan(self, shape: type[PlanSerializer]) -> dict[str, Any]:
        body = self.body(shape)
        book = actions.book_for(self.actor, body.pop("agent"), body.pop("account", None))
        return {"book_id": book.id, **body}


class Executors(_ExecutorView):
    @extend_schema(
        operation_id="executors_list",
        parameters=[ExecutorFilterSerializer],
        responses=ExecutorSerializer(many=True),
    )
    def get(self, request: Request) -> Response:
        """Controllers too."""
        only = ExecutorFilterSerializer(data=request.query_params)
        only.is_valid(raise_exception=True)
        return self.many(actions.executors_of(self.actor).filter(**only.validated_data))

    @extend_schema(request=NewExecutorSerializer, responses={201: ExecutorSerializer})
    def post(self, request: Request) -> Response:
        """A refusal by the gate is a 409."""
        executor = actions.create_executor(self.actor, **self.plan(NewExecutorSerializer))
        if executor.status == ExecutorStatus.REFUSED:
            raise Conflict(f"The gate did not clear it: {executor.reason}.")
        return self.one(executor, 201)


class Foresee(_ExecutorView):
    serializer_class = ForesightSerializer

    @extend_schema(request=PlanSerializer)
    def post(self, request: Request) -> Response:
        """What the gate would say. It changes nothing."""
        return self.one(actions.foresee_executor(self.actor, **self.plan(PlanSerializer)))


class OneExecutor(_ExecutorView):
    def get(self, request: Request, executor_id: UUID) -> Response:
        return self.one(actions.fetch_executor(self.actor, executor_id))


class Stop(_ExecutorView):
    permission_to_change = Permission.HALT

    @extend_schema(request=StopExecutorSerializer)
    def post(self, request: Request, executor_id: UUID) -> Response:
        actions.fetch_executor(self.actor, executor_id)
        body = self.body(StopExecutorSerializer)
        return self.one(actions.stop_executor(self.actor, executor_id, **body))


class Fills(_ExecutorView):
    serializer_class = ExecutorFillSerializer

    @extend_schema(responses=ExecutorFillSerializer(many=True))
    def get(self, request: Request, executor_id: UUID) -> Response:
        return self.many(records.fills_of(actions.fetch_executor(self.actor, executor_id)))


class Orders(_ExecutorView):
    serializer_class = OrderSerializer

    @extend_schema(responses=OrderSerializer(many=True))
    def get(self, request: Request, executor_id: UUID) -> Response:
        return self.many(records.orders_of(actions.fetch_executor(self.actor, executor_id)))


urlpatterns = [
    path("executor-schemas", Schemas.as_view()),
    path("executors", Executors.as_view()),
    path("executors/foresee", Foresee.as_view()),
    path("executors/<uuid:executor_id>", OneExecutor.as_view()),
    path("executors/<uuid:executor_id>/stop", Stop.as_view()),
    path("executors/<uuid:executor_id>/fills", Fills.as_view()),
    path("executors/<uuid:executor_id>/orders", Orders.as_view()),
]
