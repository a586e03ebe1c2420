from uuid import UUID

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.api.serializers import Body, NumberField, Reply, stating
from accounts.api.views import WorkspaceView
from accounts.limits import MAX_NAME, MAX_SYMBOL_LIST
from market.screening import actions
from market.screening.criteria import OUTCOMES, RANKINGS
from market.screening.models import Screen, StockIndex, Universe


def _bound() -> NumberField:
    return NumberField(required=False, allow_null=True)


class NewScreenSerializer(Body):
    universe = serializers.ChoiceField(Universe.choices, required=False)
    symbols = serializers.ListField(
        child=serializers.CharField(max_length=MAX_SYMBOL_LIST), required=False
    )
    index = serializers.UUIDField(required=False)
    as_of = serializers.DateField(required=False, help_text="By default, yesterday in UTC.")
    min_price, max_price = _bound(), _bound()
    min_liquidity, max_liquidity = _bound(), _bound()
    min_volatility_pct, max_volatility_pct = _bound(), _bound()
    min_trend_pct, max_trend_pct = _bound(), _bound()
    lookback = stating(
        serializers.IntegerField(required=False, help_text="In trading days."),
        minimum=10,
        maximum=252,
    )
    rank_by = serializers.ChoiceField(list(RANKINGS), required=False)
    pool_size = stating(serializers.IntegerField(required=False), minimum=1, maximum=50)


class ScreenSerializer(Reply):
    progress = serializers.FloatField()
    pool = serializers.ListField(child=serializers.CharField())
    warnings = serializers.ListField(child=serializers.CharField())

    class Meta:
        model = Screen
        fields = [
            *("id", "title", "universe", "as_of", "criteria", "status", "progress", "pool"),
            *("warnings", "error", "created_at"),
        ]


class ScreenedSymbolSerializer(serializers.Serializer):
    symbol = serializers.CharField()
    outcome = serializers.ChoiceField(OUTCOMES, allow_null=True, help_text="Null until done.")
    rank = serializers.IntegerField(allow_null=True)
    reason = serializers.CharField()
    price = serializers.FloatField(allow_null=True)
    liquidity = serializers.FloatField(allow_null=True)
    volatility_pct = serializers.FloatField(allow_null=True)
    trend_pct = serializers.FloatField(allow_null=True)
    prices_from = serializers.CharField()
    synthetic = serializers.BooleanField()


class IndexSerializer(Reply):
    symbol_count = serializers.IntegerField()
    departures = serializers.IntegerField()

    class Meta:
        model = StockIndex
        fields = ["id", "name", "symbol_count", "departures", "created_at"]


class IndexUploadSerializer(Body):
    file = serializers.FileField(help_text="CSV or JSON: symbol, from, to.")
    name = serializers.CharField(required=False, allow_blank=True, max_length=MAX_NAME)


class Screens(WorkspaceView):
    serializer_class = ScreenSerializer

    @extend_schema(operation_id="screens_list", responses=ScreenSerializer(many=True))
    def get(self, request: Request) -> Response:
        return self.many(actions.screens_of(self.actor))

    @extend_schema(request=NewScreenSerializer, responses={201: ScreenSerializer})
    def post(self, request: Request) -> Response:
        return self.one(actions.start_screen(self.actor, **self.body(NewScreenSerializer)), 201)


class OneScreen(WorkspaceView):
    serializer_class = ScreenSerializer

    def get(self, request: Request, screen_id: UUID) -> Response:
        return self.one(Screen.objects.fetch(self.actor.workspace_id, screen_id))

    def delete(self, request: Request, screen_id: UUID) -> Response:
        actions.delete_screen(self.actor, screen_id)
        return Response(status=204)


class ScreenedSymbols(WorkspaceView):
    serializer_class = ScreenedSymbolSerializer

    @extend_schema(responses=ScreenedSymbolSerializer(many=True))
    def get(self, request: Request, screen_id: UUID) -> Response:
        return self.many(Screen.objects.fetch(self.actor.workspace_id, screen_id).rows)


class Indexes(WorkspaceView):
    serializer_class = IndexSerializer
    parser_classes = [MultiPartParser]

    @extend_schema(operation_id="indexes_list", responses=IndexSerializer(many=True))
    def get(self, request: Request) -> Response:
        return self.many(actions.indexes_of(self.actor))

    @extend_schema(request=IndexUploadSerializer, responses={201: IndexSerializer})
    def post(self, request: Request) -> Response:
        return self.one(actions.upload_index(self.actor, **self.body(IndexUploadSerializer)), 201)


class OneIndex(WorkspaceView):
    serializer_class = IndexSerializer

    def get(self, request: Request, index_id: UUID) -> Response:
        return self.one(StockIndex.objects.fetch(self.actor.workspace_id, index_id))

    def delete(self, request: Request, index_id: UUID) -> Response:
        actions.delete_index(self.actor, index_id)
        return Response(status=204)


urlpatterns = [
    path("screens", Screens.as_view()),
    path("screens/<uuid:screen_id>", OneScreen.as_view()),
    path("screens/<uuid:screen_id>/symbols", ScreenedSymbols.as_view()),
    path("indexes", Indexes.as_view()),
    path("indexes/<uuid:index_id>", OneIndex.as_view()),
]
