from django.http import HttpResponseBase
from django.urls import path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.access import Permission
from accounts.api.views import WorkspaceView
from frontend.export.download import export_workspace
from frontend.usage import usage_of


class QuotaUseSerializer(serializers.Serializer):
    used = serializers.FloatField()
    limit = serializers.FloatField(allow_null=True, help_text="Null if there is none.")
    details = serializers.DictField(child=serializers.FloatField())


class WorkspaceUsageSerializer(serializers.Serializer):
    plan = serializers.CharField(allow_null=True)
    resets_on = serializers.DateField(help_text="When CPU time and model spend start afresh.")
    agents = QuotaUseSerializer()
    concurrent_backtests = QuotaUseSerializer()
    cpu_minutes = QuotaUseSerializer()
    storage_mb = QuotaUseSerializer()
    model_spend = QuotaUseSerializer(help_text="US dollars, on the operator's model.")
    kept_days = serializers.DictField(
        child=serializers.IntegerField(allow_null=True),
        help_text="For `logs` and `snapshots`. Null is for ever.",
    )


class WorkspaceUsage(WorkspaceView):
    serializer_class = WorkspaceUsageSerializer

    def get(self, request: Request) -> Response:
        """The workspace's plan, and its use of each quota."""
        return self.one(usage_of(self.actor.workspace_id))


class WorkspaceExport(WorkspaceView):
    permission_to_change = Permission.EXPORT

    @extend_schema(request=None, responses={(200, "application/zip"): OpenApiTypes.BINARY})
    def post(self, request: Request) -> HttpResponseBase:
        """All the workspace's data, without secrets. For an owner's token with read and trade."""
        return export_workspace(request._request, self.actor)


urlpatterns = [
    path("usage", WorkspaceUsage.as_view()),
    path("workspace/export", WorkspaceExport.as_view()),
]
