from typing import Any
from uuid import UUID

from django.urls import path
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.api.pagination import ResultsAndNext
from accounts.api.serializers import Reply
from accounts.api.views import WorkspaceView
from agents.models import Agent
from memory.models import Memory
from memory.recall import search


class MemorySerializer(Reply):
    similarity = serializers.FloatField(read_only=True, allow_null=True)

    class Meta:
        model = Memory
        fields = (
            *("key", "kind", "time", "symbol", "action", "text", "reasoning"),
            *("outcome", "pnl", "outcome_time", "similarity"),
        )


class _WithNotice(ResultsAndNext):
    def get_paginated_response_schema(self, schema: dict[str, Any]) -> dict[str, Any]:
        page = super().get_paginated_response_schema(schema)
        page["properties"] |= {"by_meaning": {"type": "boolean"}, "notice": {"type": "string"}}
        return page


class Memories(WorkspaceView):
    serializer_class = MemorySerializer
    pagination_class = _WithNotice

    @extend_schema(
        parameters=[OpenApiParameter("q", description="Words to search for, by meaning")],
        responses=MemorySerializer(many=True),
    )
    def get(self, request: Request, agent_id: UUID) -> Response:
        """Newest first, or with `q` the nearest in meaning. `notice` says if that falls short."""
        agent = Agent.objects.fetch(self.actor.workspace_id, agent_id)
        found = search(agent.workspace_id, agent.id, request.query_params.get("q", ""))
        response = self.many(found.memories)
        response.data |= {"by_meaning": found.by_meaning, "notice": found.notice}
        return response


urlpatterns = [path("agent-studio/<uuid:agent_id>/memory", Memories.as_view())]
