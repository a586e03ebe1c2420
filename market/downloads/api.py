from uuid import UUID

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.api.serializers import Body, Reply
from accounts.api.views import WorkspaceView
from accounts.limits import MAX_NAME, MAX_SYMBOL
from market.downloads import actions
from market.downloads.models import Download
from market.downloads.origins import origins_of


class OriginSerializer(serializers.Serializer):
    id = serializers.CharField(source="key")
    name = serializers.CharField(source="label")
    credit = serializers.CharField(help_text="Its terms, and whether its prices are adjusted.")
    example = serializers.CharField(source="source.example", help_text="A symbol.")
    intervals = serializers.ListField(source="source.intervals", child=serializers.CharField())


class DownloadSerializer(Reply):
    status = serializers.CharField(help_text="`queued`, `running`, `done` or `failed`.")
    progress = serializers.FloatField()
    notes = serializers.ListField(child=serializers.CharField())
    warnings = serializers.ListField(
        source="dataset.warnings", default=list, child=serializers.CharField()
    )

    class Meta:
        model = Download
        fields = [
            *("id", "name", "source", "symbol", "interval", "start", "end", "updates", "afresh"),
            *("status", "progress", "reached", "bars", "waiting", "notes", "warnings", "error"),
            *("history_differs", "dataset", "created_at"),
        ]


class NewDownloadSerializer(Body):
    source = serializers.CharField(help_text="An id from /api/dataset-sources.")  # type: ignore[assignment]
    symbol = serializers.CharField(max_length=MAX_SYMBOL)
    interval = serializers.CharField(required=False, help_text="By default, 1d.")
    start = serializers.DateField()
    end = serializers.DateField(required=False, allow_null=True, help_text="The last day, in UTC.")
    name = serializers.CharField(required=False, allow_blank=True, max_length=MAX_NAME)


class DatasetUpdateSerializer(Body):
    afresh = serializers.BooleanField(required=False, help_text="Fetch the whole period again.")


class Origins(WorkspaceView):
    serializer_class = OriginSerializer

    @extend_schema(responses=OriginSerializer(many=True))
    def get(self, request: Request) -> Response:
        return self.many(list(origins_of(self.actor.workspace_id).values()))


class Downloads(WorkspaceView):
    serializer_class = DownloadSerializer

    @extend_schema(operation_id="downloads_list", responses=DownloadSerializer(many=True))
    def get(self, request: Request) -> Response:
        return self.many(actions.downloads_of(self.actor).select_related("dataset"))

    @extend_schema(request=NewDownloadSerializer, responses={201: DownloadSerializer})
    def post(self, request: Request) -> Response:
        return self.one(actions.start_download(self.actor, **self.body(NewDownloadSerializer)), 201)


class OneDownload(WorkspaceView):
    serializer_class = DownloadSerializer

    def get(self, request: Request, download_id: UUID) -> Response:
        return self.one(Download.objects.fetch(self.actor.workspace_id, download_id))

    def delete(self, request: Request, download_id: UUID) -> Response:
        actions.delete_download(self.actor, download_id)
        return Response(status=204)


class Resume(WorkspaceView):
    serializer_class = DownloadSerializer

    @extend_schema(request=None)
    def post(self, request: Request, download_id: UUID) -> Response:
        return self.one(actions.resume_download(self.actor, download_id))


class Update(WorkspaceView):
    serializer_class = DownloadSerializer

    @extend_schema(request=DatasetUpdateSerializer, responses={201: DownloadSerializer})
    def post(self, request: Request, dataset_id: UUID) -> Response:
        body = self.body(DatasetUpdateSerializer)
        return self.one(actions.update_dataset(self.actor, dataset_id, **body), 201)


urlpatterns = [
    path("dataset-sources", Origins.as_view()),
    path("datasets/<uuid:dataset_id>/update", Update.as_view()),
    path("downloads", Downloads.as_view()),
    path("downloads/<uuid:download_id>", OneDownload.as_view()),
    path("downloads/<uuid:download_id>/resume", Resume.as_view()),
]
