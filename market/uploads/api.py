from uuid import UUID

from django.urls import path
from drf_spectacular.utils import extend_schema, inline_serializer
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.api.views import WorkspaceView
from market.api import DatasetSerializer
from market.models import Dataset
from market.uploads import actions
from market.uploads.serializers import (
    ImportReportSerializer,
    ImportSerializer,
    PriceUploadSerializer,
    UploadChoicesSerializer,
    UploadSerializer,
)


class Uploads(WorkspaceView):
    serializer_class = PriceUploadSerializer
    parser_classes = [MultiPartParser]

    @extend_schema(operation_id="uploads_list", responses=PriceUploadSerializer(many=True))
    def get(self, request: Request) -> Response:
        return self.many(actions.uploads_of(self.actor))

    @extend_schema(request=UploadSerializer, responses={201: PriceUploadSerializer})
    def post(self, request: Request) -> Response:
        return self.one(actions.start_upload(self.actor, **self.body(UploadSerializer)), 201)


class OneUpload(WorkspaceView):
    serializer_class = PriceUploadSerializer

    def get(self, request: Request, upload_id: UUID) -> Response:
        return self.one(actions.find_upload(self.actor, upload_id))

    @extend_schema(request=UploadChoicesSerializer)
    def patch(self, request: Request, upload_id: UUID) -> Response:
        choices = self.body(UploadChoicesSerializer)
        return self.one(actions.correct_upload(self.actor, upload_id, **choices))

    def delete(self, request: Request, upload_id: UUID) -> Response:
        actions.discard_upload(self.actor, upload_id)
        return Response(status=204)


class Import(WorkspaceView):
    serializer_class = DatasetSerializer

    @extend_schema(
        request=ImportSerializer,
        responses={201: inline_serializer("Imported", {"results": DatasetSerializer(many=True)})},
    )
    def post(self, request: Request, upload_id: UUID) -> Response:
        datasets = actions.import_upload(self.actor, upload_id, **self.body(ImportSerializer))
        return Response(
            {"results": self.get_serializer(datasets, many=True).data, "next": None}, 201
        )


class DatasetReport(WorkspaceView):
    serializer_class = ImportReportSerializer

    def get(self, request: Request, dataset_id: UUID) -> Response:
        dataset = Dataset.objects.fetch(self.actor.workspace_id, dataset_id)
        return self.one(actions.report_of(dataset))


urlpatterns = [
    path("uploads", Uploads.as_view()),
    path("uploads/<uuid:upload_id>", OneUpload.as_view()),
    path("uploads/<uuid:upload_id>/import", Import.as_view()),
    path("datasets/<uuid:dataset_id>/report", DatasetReport.as_view()),
]
