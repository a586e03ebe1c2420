from uuid import UUID

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.access import Permission
from accounts.api.serializers import Body, Reply
from accounts.api.views import WorkspaceView
from agents.conversations import actions
from agents.conversations.models import AgentTask, TaskKind
from agents.tools.actions import fetch_tool_user


class AgentTaskSerializer(Reply):
    kind = serializers.CharField()
    status = serializers.CharField(help_text="queued, running, done, failed or cancelled.")
    cost = serializers.FloatField(help_text="US dollars.")

    class Meta:
        model = AgentTask
        fields = (
            *("id", "agent", "kind", "text", "caller", "status", "result", "error", "transcript"),
            *("cost", "created_at", "finished_at"),
        )


class MessageSerializer(Body):
    text = serializers.CharField(max_length=actions.MAX_TEXT)


class NewTaskSerializer(MessageSerializer):
    kind = serializers.CharField(default="task", help_text="task, consult or routine.")


class _TaskView(WorkspaceView):
    serializer_class = AgentTaskSerializer


class Chat(_TaskView):
    @extend_schema(responses=AgentTaskSerializer(many=True))
    def get(self, request: Request, agent_id: UUID) -> Response:
        """Newest first."""
        return self.many(actions.tasks_of(self.actor, agent_id).filter(kind=TaskKind.CHAT))

    @extend_schema(request=MessageSerializer, responses={201: AgentTaskSerializer})
    def post(self, request: Request, agent_id: UUID) -> Response:
        """The answer becomes its `result`, which `tasks/{id}` shows."""
        fetch_tool_user(self.actor, agent_id)
        return self.one(actions.say(self.actor, agent_id, **self.body(MessageSerializer)), 201)


class Tasks(_TaskView):
    @extend_schema(operation_id="tasks_list", responses=AgentTaskSerializer(many=True))
    def get(self, request: Request, agent_id: UUID) -> Response:
        return self.many(actions.tasks_of(self.actor, agent_id).exclude(kind=TaskKind.CHAT))

    @extend_schema(request=NewTaskSerializer, responses={201: AgentTaskSerializer})
    def post(self, request: Request, agent_id: UUID) -> Response:
        fetch_tool_user(self.actor, agent_id)
        return self.one(actions.say(self.actor, agent_id, **self.body(NewTaskSerializer)), 201)


class OneTask(_TaskView):
    def get(self, request: Request, agent_id: UUID, task_id: UUID) -> Response:
        own = AgentTask.objects.filter(agent=agent_id)
        return self.one(own.fetch(self.actor.workspace_id, task_id))


class Cancel(_TaskView):
    permission_to_change = Permission.HALT

    @extend_schema(request=None)
    def post(self, request: Request, agent_id: UUID, task_id: UUID) -> Response:
        return self.one(actions.cancel_task(self.actor, agent_id, task_id))


_AGENT = "agent-studio/<uuid:agent_id>"
urlpatterns = [
    path(f"{_AGENT}/chat", Chat.as_view()),
    path(f"{_AGENT}/tasks", Tasks.as_view()),
    path(f"{_AGENT}/tasks/<uuid:task_id>", OneTask.as_view()),
    path(f"{_AGENT}/tasks/<uuid:task_id>/cancel", Cancel.as_view()),
]
