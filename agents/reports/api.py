from typing import Any
from uuid import UUID

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.api.serializers import Body, Reply
from accounts.api.views import WorkspaceView
from agents.reports import actions
from agents.reports.models import Report, ReportKind, ReportSchedule
from brokers.models import BrokerAccount


class ReportSummarySerializer(Reply):
    status = serializers.CharField(help_text="preparing or ready. The figures are there at once.")

    class Meta:
        model = Report
        fields = ["id", "kind", "title", "status", "account", "agent", "day", "as_of", "created_at"]


class ReportSerializer(ReportSummarySerializer):
    figures = serializers.JSONField(source="stored_figures", allow_null=True)

    class Meta(ReportSummarySerializer.Meta):
        fields = [
            *ReportSummarySerializer.Meta.fields,
            "figures",
            "text",
            "news",
            "events",
            "research",
            "notes",
        ]


class ReportFilter(serializers.Serializer):
    account = serializers.UUIDField(required=False)
    kind = serializers.ChoiceField(ReportKind.choices, required=False)


class NewReportSerializer(Body):
    account = serializers.UUIDField()
    kind = serializers.CharField(help_text="briefing or end_of_day.")


class ScheduleSerializer(Body):
    briefing = serializers.BooleanField()
    end_of_day = serializers.BooleanField()
    commentary = serializers.BooleanField(help_text="By the workspace's default model.")


class Reports(WorkspaceView):
    serializer_class = ReportSummarySerializer

    @extend_schema(
        operation_id="reports_list",
        parameters=[ReportFilter],
        responses=ReportSummarySerializer(many=True),
    )
    def get(self, request: Request) -> Response:
        query = ReportFilter(data=request.query_params)
        query.is_valid(raise_exception=True)
        return self.many(actions.reports_of(self.actor.workspace_id).filter(**query.validated_data))

    @extend_schema(request=NewReportSerializer, responses={201: ReportSerializer})
    def post(self, request: Request) -> Response:
        body = self.body(NewReportSerializer)
        report = actions.request_report(self.actor, body["account"], body["kind"])
        return Response(ReportSerializer(report).data, 201)


class OneReport(WorkspaceView):
    serializer_class = ReportSerializer

    def get(self, request: Request, report_id: UUID) -> Response:
        return self.one(Report.objects.fetch(self.actor.workspace_id, report_id))


class ReportCommentary(WorkspaceView):
    serializer_class = ReportSerializer

    @extend_schema(request=None)
    def post(self, request: Request, report_id: UUID) -> Response:
        return self.one(actions.complete_report(self.actor, report_id))


class Schedule(WorkspaceView):
    serializer_class = ScheduleSerializer

    def get(self, request: Request, account_id: UUID) -> Response:
        account = BrokerAccount.objects.fetch(self.actor.workspace_id, account_id)
        return self.one(ReportSchedule.of(account))

    def patch(self, request: Request, account_id: UUID) -> Response:
        choices: dict[str, Any] = self.body(ScheduleSerializer, partial=True)
        return self.one(actions.set_schedule(self.actor, account_id, **choices))


urlpatterns = [
    path("reports", Reports.as_view()),
    path("reports/<uuid:report_id>", OneReport.as_view()),
    path("reports/<uuid:report_id>/commentary", ReportCommentary.as_view()),
    path("broker-accounts/<uuid:account_id>/report-schedule", Schedule.as_view()),
]
