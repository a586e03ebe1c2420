from uuid import UUID

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.api.serializers import Body, Reply
from accounts.api.views import WorkspaceView
from accounts.limits import MAX_NAME
from market.context.actions import delete_news, news_files_of, upload_news
from market.context.models import NewsFile


class NewsFileSerializer(Reply):
    symbols = serializers.ListField(child=serializers.CharField())

    class Meta:
        model = NewsFile
        fields = ["id", "name", "articles", "symbols", "first_time", "last_time", "created_at"]


class NewsUploadSerializer(Body):
    file = serializers.FileField(help_text="CSV or JSON: time, symbol, headline, summary, source.")
    name = serializers.CharField(required=False, allow_blank=True, max_length=MAX_NAME)
    timezone = serializers.CharField(required=False, help_text="Of times that state none.")


class NewsFiles(WorkspaceView):
    serializer_class = NewsFileSerializer
    parser_classes = [MultiPartParser]

    @extend_schema(operation_id="news_files_list", responses=NewsFileSerializer(many=True))
    def get(self, request: Request) -> Response:
        return self.many(news_files_of(self.actor))

    @extend_schema(request=NewsUploadSerializer, responses={201: NewsFileSerializer})
    def post(self, request: Request) -> Response:
        return self.one(upload_news(self.actor, **self.body(NewsUploadSerializer)), 201)


class OneNewsFile(WorkspaceView):
    serializer_class = NewsFileSerializer

    def get(self, request: Request, news_file_id: UUID) -> Response:
        return self.one(NewsFile.objects.fetch(self.actor.workspace_id, news_file_id))

    def delete(self, request: Request, news_file_id: UUID) -> Response:
        delete_news(self.actor, news_file_id)
        return Response(status=204)


urlpatterns = [
    path("news-files", NewsFiles.as_view()),
    path("news-files/<uuid:news_file_id>", OneNewsFile.as_view()),
]
