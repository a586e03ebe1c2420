from typing import Any
from uuid import UUID

from django.http import HttpResponseBase
from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.api.serializers import Body, Reply
from accounts.api.views import WorkspaceView
from accounts.limits import MAX_NAME
from market.actions import datasets_of, delete_dataset, versions_of
from market.core.resampling import INTERVALS
from market.exporting import csv_response
from market.models import Dataset
from market.resampling import resample_dataset
from market.uploads.actions import upload_dataset
from market.uploads.serializers import UploadSerializer


class DatasetSerializer(Reply):
    sample = serializers.BooleanField(source="is_sample", help_text="Shipped with Tradehelm.")
    credit = serializers.CharField()
    source = serializers.CharField(help_text="Where it was downloaded, or empty.")  # type: ignore[assignment]
    warnings = serializers.ListField(child=serializers.CharField())

    class Meta:
        model = Dataset
        fields = [
            *("id", "name", "symbol", "interval", "bars", "first_time", "last_time", "sha256"),
            *("synthetic", "sample", "credit", "warnings", "source", "version", "created_at"),
        ]


class ResampleSerializer(Body):
    interval = serializers.CharField(max_length=20, help_text=f"One of {', '.join(INTERVALS)}.")
    timezone = serializers.CharField(required=False, max_length=60, help_text="By default, UTC.")
    day_start = serializers.TimeField(required=False, help_text="By default, midnight.")
    name = serializers.CharField(required=False, allow_blank=True, max_length=MAX_NAME)


class Datasets(WorkspaceView):
    serializer_class = DatasetSerializer
    parser_classes = [MultiPartParser]

    @extend_schema(operation_id="datasets_list", responses=DatasetSerializer(many=True))
    def get(self, request: Request) -> Response:
        return self.many(datasets_of(self.actor))

    @extend_schema(request=UploadSerializer, responses={201: DatasetSerializer})
    def post(self, request: Request) -> Response:
        return self.one(upload_dataset(self.actor, **self.body(UploadSerializer)), 201)


class OneDataset(WorkspaceView):
    serializer_class = DatasetSerializer

    def get(self, request: Request, dataset_id: UUID) -> Response:
        return self.one(Dataset.objects.fetch(self.actor.workspace_id, dataset_id))

    def delete(self, request: Request, dataset_id: UUID) -> Response:
        delete_dataset(self.actor, dataset_id)
        return Response(status=204)


class Versions(WorkspaceView):
    serializer_class = DatasetSerializer

    @extend_schema(responses=DatasetSerializer(many=True))
    def get(self, request: Request, dataset_id: UUID) -> Response:
        return self.many(versions_of(Dataset.objects.fetch(self.actor.workspace_id, dataset_id)))


class Resample(WorkspaceView):
    serializer_class = DatasetSerializer

    @extend_schema(request=ResampleSerializer, responses={201: DatasetSerializer})
    def post(self, request: Request, dataset_id: UUID) -> Response:
        original = Dataset.objects.fetch(self.actor.workspace_id, dataset_id)
        body = self.body(ResampleSerializer)
        return self.one(resample_dataset(self.actor, original.id, **body), 201)


class Export(WorkspaceView):
    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        """A client may accept only CSV, though refusals are JSON."""
        return super().perform_content_negotiation(request, force=True)

    @extend_schema(responses={(200, "text/csv"): str})
    def get(self, request: Request, dataset_id: UUID) -> HttpResponseBase:
        dataset = Dataset.objects.fetch(self.actor.workspace_id, dataset_id)
        return csv_response(request._request, dataset)


urlpatterns = [
    path("datasets", Datasets.as_view()),
    path("datasets/<uuid:dataset_id>", OneDataset.as_view()),
    path("datasets/<uuid:dataset_id>/versions", Versions.as_view()),
    path("datasets/<uuid:dataset_id>/resample", Resample.as_view()),
    path("datasets/<uuid:dataset_id>/export", Export.as_view()),
]
