from django.urls import path
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.api.views import WorkspaceView
from agents.indicator_preview.preview import DEFAULT_SAMPLE, MOST_INDICATORS, on_offer, preview
from market.samples import SAMPLES


def _texts() -> serializers.ListField:
    return serializers.ListField(child=serializers.CharField())


def _numbers(*, gaps: bool = False) -> serializers.ListField:
    return serializers.ListField(child=serializers.FloatField(allow_null=gaps))


class OfferedIndicatorSerializer(serializers.Serializer):
    name = serializers.CharField()
    signature = serializers.CharField()
    inputs = _texts()
    parameters = serializers.DictField()
    outputs = _texts()
    oscillator = serializers.BooleanField()
    help = serializers.CharField()
    origin = serializers.CharField()


class PreviewLineSerializer(serializers.Serializer):
    name = serializers.CharField()
    values = _numbers(gaps=True)


class PreviewedIndicatorSerializer(serializers.Serializer):
    name = serializers.CharField()
    parameters = serializers.DictField()
    oscillator = serializers.BooleanField()
    lines = PreviewLineSerializer(many=True)


class IndicatorPreviewSerializer(serializers.Serializer):
    sample = serializers.CharField()
    synthetic = serializers.BooleanField()
    credit = serializers.CharField()
    interval = serializers.CharField()
    time = _texts()
    open = _numbers()
    high = _numbers()
    low = _numbers()
    close = _numbers()
    volume = _numbers()
    indicators = PreviewedIndicatorSerializer(many=True)


class OfferedIndicators(WorkspaceView):
    serializer_class = OfferedIndicatorSerializer

    @extend_schema(responses=OfferedIndicatorSerializer(many=True))
    def get(self, request: Request) -> Response:
        return self.many(on_offer(self.actor))


class IndicatorPreview(WorkspaceView):
    serializer_class = IndicatorPreviewSerializer

    @extend_schema(
        parameters=[
            OpenApiParameter("sample", enum=list(SAMPLES), default=DEFAULT_SAMPLE),
            OpenApiParameter(
                "indicator",
                many=True,
                explode=True,
                description=f"Up to {MOST_INDICATORS}, such as `rsi` or `macd(fast=5, slow=35)`",
            ),
        ]
    )
    def get(self, request: Request) -> Response:
        """A sample's latest bars, and each indicator's value on each of them."""
        query = request.query_params
        return self.one(preview(self.actor, query.get("sample"), query.getlist("indicator")))


urlpatterns = [
    path("indicators", OfferedIndicators.as_view()),
    path("indicators/preview", IndicatorPreview.as_view()),
]
