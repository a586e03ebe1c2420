from uuid import UUID

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.api.serializers import Reply
from accounts.api.views import WorkspaceView
from market.actions import datasets_of, delete_dataset
from market.models import Dataset
from market.uploads.actions import upload_dataset
from market.uploads.serializers import UploadSerializer


class DatasetSerializer(Reply):
    sample = serializers.BooleanField(source="is_sample", help_text="Shipped with Tradehelm.")
    credit = serializers.CharField()
    warnings = serializers.ListField(child=serializers.CharField())

    class Meta:
        model = Dataset
        fields = [
            *("id", "name", "symbol", "interval", "bars", "first_time", "last_time", "sha256"),
            *("synthetic", "sample", "credit", "warnings", "created_at"),
        ]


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


urlpatterns = [
    path("datasets", Datasets.as_view()),
    path("datasets/<uuid:dataset_id>", OneDataset.as_view()),
]
