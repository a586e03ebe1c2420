from uuid import UUID

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.access import Permission
from accounts.api.serializers import Body, Reply, stating
from accounts.api.views import WorkspaceView
from agents.remote import actions, confirming
from agents.remote.models import RemoteServer, ToolRequest


class McpServerSerializer(Reply):
    class Meta:
        model = RemoteServer
        fields = ("id", "name", "host", "tools", "read_only_tools", "research_tool", "created_at")


class NewMcpServerSerializer(Body):
    name = stating(serializers.CharField(), maxLength=20)
    address = serializers.CharField(help_text="Of streamable HTTP. It is never shown again.")
    token = serializers.CharField(
        required=False, allow_blank=True, help_text="A bearer token.", max_length=4_000
    )


class ToolMarksSerializer(Body):
    read_only_tools = serializers.ListField(child=serializers.CharField(), required=False)
    research_tool = serializers.CharField(required=False, allow_blank=True)


class ToolCallSerializer(Reply):
    status = serializers.CharField()

    class Meta:
        model = ToolRequest
        fields = (
            *("id", "agent", "server", "tool", "arguments", "status", "result"),
            *("created_at", "expires_at"),
        )


class _ServerView(WorkspaceView):
    serializer_class = McpServerSerializer
    permission_to_change = Permission.SERVERS


class Servers(_ServerView):
    @extend_schema(operation_id="mcp_servers_list", responses=McpServerSerializer(many=True))
    def get(self, request: Request) -> Response:
        return self.many(actions.servers_of(self.actor.workspace_id))

    @extend_schema(request=NewMcpServerSerializer, responses={201: McpServerSerializer})
    def post(self, request: Request) -> Response:
        return self.one(actions.attach_server(self.actor, **self.body(NewMcpServerSerializer)), 201)


class OneServer(_ServerView):
    def get(self, request: Request, server_id: UUID) -> Response:
        return self.one(RemoteServer.objects.fetch(self.actor.workspace_id, server_id))

    @extend_schema(request=ToolMarksSerializer)
    def patch(self, request: Request, server_id: UUID) -> Response:
        return self.one(actions.mark_tools(self.actor, server_id, **self.body(ToolMarksSerializer)))

    def delete(self, request: Request, server_id: UUID) -> Response:
        actions.remove_server(self.actor, server_id)
        return Response(status=204)


class Refresh(_ServerView):
    @extend_schema(request=None)
    def post(self, request: Request, server_id: UUID) -> Response:
        return self.one(actions.refresh_server(self.actor, server_id))


class _CallView(WorkspaceView):
    serializer_class = ToolCallSerializer
    permission_to_change = Permission.APPROVE


class Calls(_CallView):
    @extend_schema(responses=ToolCallSerializer(many=True))
    def get(self, request: Request) -> Response:
        """Those that needed a person, newest first."""
        return self.many(confirming.requests_of(self.actor))


class Confirm(_CallView):
    @extend_schema(request=None)
    def post(self, request: Request, request_id: UUID) -> Response:
        return self.one(confirming.confirm_call(self.actor, request_id))


class Reject(_CallView):
    @extend_schema(request=None)
    def post(self, request: Request, request_id: UUID) -> Response:
        return self.one(confirming.reject_call(self.actor, request_id))


urlpatterns = [
    path("mcp-servers", Servers.as_view()),
    path("mcp-servers/<uuid:server_id>", OneServer.as_view()),
    path("mcp-servers/<uuid:server_id>/refresh", Refresh.as_view()),
    path("tool-calls", Calls.as_view()),
    path("tool-calls/<uuid:request_id>/approve", Confirm.as_view()),
    path("tool-calls/<uuid:request_id>/reject", Reject.as_view()),
]
